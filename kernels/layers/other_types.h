#ifndef KERNELS_LAYERS_OTHER_TYPES_H_
#define KERNELS_LAYERS_OTHER_TYPES_H_

// Layers for the dtypes that oneDNN does not serve.

#include "kernels/layers/layer.h"

namespace graphopt {

// For double, int32 and int64; nothing for other dtypes.
std::optional<Kernel> EigenProduct(DType dtype, const Product& product);
std::optional<Kernel> EigenConvolution(DType dtype, const Convolution& convolution);

// For double. Their inputs are as in gradients.h.
Kernel DoubleInputGradient(const Convolution& convolution);
Kernel DoubleFilterGradient(const Convolution& convolution);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_OTHER_TYPES_H_
