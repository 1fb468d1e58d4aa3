#ifndef KERNELS_ELEMENTWISE_KERNELS_H_
#define KERNELS_ELEMENTWISE_KERNELS_H_

#include "kernels/kernel.h"

namespace graphopt {

// Adds a kernel for each op that DefineElementwise knows or that has an element loop.
void AddElementwiseKernels(KernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_KERNELS_H_
