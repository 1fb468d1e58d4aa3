#ifndef KERNELS_LAYERS_KERNELS_H_
#define KERNELS_LAYERS_KERNELS_H_

#include "kernels/kernel.h"

namespace graphopt {

// Adds products, convolutions, pools and recurrent cells, their gradients and their fused forms.
void AddLayerKernels(KernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_KERNELS_H_
