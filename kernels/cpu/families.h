#ifndef KERNELS_CPU_FAMILIES_H_
#define KERNELS_CPU_FAMILIES_H_

#include "kernels/kernel.h"

namespace graphopt {

// One function for each op family of this folder.
void AddArgExtremeKernels(KernelRegistry& registry);
void AddBatchNormKernels(KernelRegistry& registry);
void AddBlockKernels(KernelRegistry& registry);
void AddCheckKernels(KernelRegistry& registry);
void AddFillKernels(KernelRegistry& registry);
void AddGatherKernels(KernelRegistry& registry);
void AddJoiningKernels(KernelRegistry& registry);
void AddLayoutKernels(KernelRegistry& registry);
void AddReductionKernels(KernelRegistry& registry);
void AddShapeKernels(KernelRegistry& registry);
void AddSoftmaxKernels(KernelRegistry& registry);

// Adds the kernels of every file of this folder.
void AddCpuKernels(KernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_CPU_FAMILIES_H_
