#ifndef KERNELS_LAYERS_GRADIENTS_H_
#define KERNELS_LAYERS_GRADIENTS_H_

// The gradients of float convolutions through oneDNN. No size may be 0.

#include "kernels/layers/layer.h"

namespace graphopt {

// Its inputs are the result's gradient and the filter. `weights` is the filter if that is
// constant, or null.
absl::StatusOr<Kernel> MakeInputGradient(const Convolution& convolution, const Tensor* weights,
                                         const Runtime& runtime);

// Its inputs are the result's gradient and the convolution's input.
absl::StatusOr<Kernel> MakeFilterGradient(const Convolution& convolution, const Runtime& runtime);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_GRADIENTS_H_
