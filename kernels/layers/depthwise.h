#ifndef KERNELS_LAYERS_DEPTHWISE_H_
#define KERNELS_LAYERS_DEPTHWISE_H_

#include <cstdint>
#include <limits>
#include <vector>

#include "kernels/layers/layer.h"
#include "kernels/tiles/tiles.h"

namespace graphopt {

// The rows of a batch of images, all or the last few.
struct ImageRows {
  int64_t OffsetOf(int64_t row) const { return (row < kept ? row : row % kept) * row_size; }

  const float* data;
  int64_t row_size;
  int64_t kept = std::numeric_limits<int64_t>::max();
};

// The taps along one axis that lie on the input, for one position of the result.
struct Taps {
  Taps(const WindowAxis& axis, int64_t position);

  int64_t first, count;
  int64_t input;  // Under the first.
};

// A 2-D depthwise convolution with its channels last, and one result for each channel.
class Depthwise {
 public:
  // The result's pixels are `result_step` floats apart.
  Depthwise(const Convolution& conv, int64_t result_step);

  int64_t row_cost() const;

  // Rows count through the batch. `ending` and `result` are those of this row.
  void RunRow(const ImageRows& input, const float* filter, int64_t row, const TileEnding& ending,
              float* result) const;

 private:
  struct Span {
    int64_t x, pixels;
    Taps taps;
  };

  WindowAxis height_, width_;
  int64_t channels_;
  int64_t result_step_;
  TileKernels tiles_ = HostTiles();
  std::vector<Span> spans_;
};

}  // namespace graphopt

#endif  // KERNELS_LAYERS_DEPTHWISE_H_
