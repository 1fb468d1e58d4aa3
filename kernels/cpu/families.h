#ifndef KERNELS_CPU_FAMILIES_H_
#define KERNELS_CPU_FAMILIES_H_

#include "kernels/kernel.h"

namespace graphopt {

// EuclideanNorm borrows from these.
void AddReductionKernels(KernelRegistry& registry);

// Adds the kernels of every file of this folder.
void AddCpuKernels(KernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_CPU_FAMILIES_H_
