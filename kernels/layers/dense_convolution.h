#ifndef KERNELS_LAYERS_DENSE_CONVOLUTION_H_
#define KERNELS_LAYERS_DENSE_CONVOLUTION_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/tiled_product.h"

namespace graphopt {

// The part of the padded input that the window reaches.
int64_t Reach(const WindowAxis& axis);

// Whether the convolution is a product of its input, as it lies, with its filter.
bool IsPointwise(const Convolution& conv);

// Images with the padding spelt out, so that every tap has something under it.
class PaddedImages {
 public:
  explicit PaddedImages(const Convolution& conv);

  // 0 if the input serves as it is.
  size_t scratch_bytes() const { return is_copy_ ? batch_ * rows_ * row_size_ * sizeof(float) : 0; }

  // Returns the padded images: `input`, or a copy in `scratch`.
  const float* Fill(const float* input, void* scratch, ThreadPool& pool) const;

  // A row for each pixel of the result.
  TiledProduct::Left AsMatrix() const;

 private:
  WindowAxis height_, width_;
  int64_t channels_, batch_;
  bool is_copy_;
  int64_t rows_, row_size_;
};

// An ungrouped 2-D convolution with its channels last, as a product of its PaddedImages.
absl::StatusOr<TiledProduct> AsProduct(const Convolution& conv, const Tensor* weights,
                                       const Runtime& runtime);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_DENSE_CONVOLUTION_H_
