#ifndef KERNELS_LAYERS_OTHER_TYPES_H_
#define KERNELS_LAYERS_OTHER_TYPES_H_

// Layers for the dtypes that oneDNN does not serve.

#include "kernels/layers/layer.h"

namespace graphopt {

// For double and the integers of 32 and 64 bits but u32; nothing for other dtypes.
std::optional<Kernel> EigenProduct(DType dtype, const Product& product);
std::optional<Kernel> EigenConvolution(DType dtype, const Convolution& convolution);

// Likewise. Their inputs are as in gradients.h.
std::optional<Kernel> PlainInputGradient(DType dtype, const Convolution& convolution);
std::optional<Kernel> PlainFilterGradient(DType dtype, const Convolution& convolution);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_OTHER_TYPES_H_
