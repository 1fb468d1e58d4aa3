#ifndef KERNELS_REGISTRY_H_
#define KERNELS_REGISTRY_H_

#include "kernels/kernel.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

// The kernels of all families. An op is in at most one of the two.
const KernelRegistry& CpuKernels();
const TensorKernelRegistry& TensorKernels();

}  // namespace graphopt

#endif  // KERNELS_REGISTRY_H_
