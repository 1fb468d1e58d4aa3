// The innermost loops of float products and convolutions, which keep a tile of sums in registers.

#ifndef KERNELS_TILES_TILES_H_
#define KERNELS_TILES_TILES_H_

#include <cstdint>

namespace graphopt {

// What happens to each sum before it is stored, in this order.
struct TileEnding {
  // The ending of the part of the result that starts at `element`, which is in `column`.
  TileEnding At(int64_t column, int64_t element) const {
    return {bias != nullptr ? bias + column : nullptr,
            residual != nullptr ? residual + element : nullptr, clamps, limit};
  }

  const float* bias = nullptr;      // One for each column.
  const float* residual = nullptr;  // Laid out as the result.
  bool clamps = false;              // To 0 and `limit`. A NaN stays.
  float limit = 0;
};

// Some rows of a product, times at most one panel of columns. Strides are in floats.
struct Strip {
  int64_t rows = 0;
  int64_t columns = 0;

  // A row of the left operand is `taps` runs of `depth` elements.
  const float* a = nullptr;
  int64_t a_row = 0;
  int64_t a_step = 1;
  const int64_t* row_offsets = nullptr;  // If set, they count in the place of `a_row`.
  const int64_t* tap_offsets = nullptr;
  int64_t taps = 1;
  int64_t depth = 0;

  const float* b = nullptr;  // Its rows are contiguous.
  int64_t b_row = 0;

  float* c = nullptr;
  int64_t c_row = 0;
  bool accumulates = false;  // The sums start from what `c` holds.
  TileEnding ending;

  // As many floats as `b` has, which are wanted next. They are fetched meanwhile.
  const float* upcoming = nullptr;
};

// Pixels of one row of a depthwise convolution's result, all under the same taps of the filter.
struct DepthwiseRun {
  int64_t pixels = 0;
  int64_t channels = 0;
  const float* input = nullptr;  // Under the first tap, for the first pixel.
  int64_t input_step = 0;        // From pixel to pixel.
  const float* filter = nullptr;
  int64_t tap_rows = 0;
  int64_t tap_columns = 0;
  int64_t input_tap_row = 0;
  int64_t input_tap_column = 0;
  int64_t filter_row = 0;
  float* result = nullptr;
  TileEnding ending;
};

struct TileKernels {
  static constexpr int kRows = 6;  // Of a tile.

  int lanes;
  int panel;  // The columns of a tile.
  void (*multiply)(const Strip&);
  void (*depthwise)(const DepthwiseRun&);
};

TileKernels Avx512Tiles();
TileKernels Avx2Tiles();
TileKernels BaselineTiles();

// The best of them for this processor.
const TileKernels& HostTiles();

}  // namespace graphopt

#endif  // KERNELS_TILES_TILES_H_
