#ifndef KERNELS_LAYERS_FUSED_H_
#define KERNELS_LAYERS_FUSED_H_

#include "kernels/kernel.h"

namespace graphopt {

// The kernel of a node with `fused_ops`. `make_layer` is the factory of the product or convolution
// before them.
absl::StatusOr<Kernel> MakeFused(const KernelSetup& setup, KernelFactory make_layer);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_FUSED_H_
