#ifndef KERNELS_CPU_FAMILIES_H_
#define KERNELS_CPU_FAMILIES_H_

#include "kernels/kernel.h"

namespace graphopt {

// One function for each op family of this folder.
void AddArgExtremeKernels(KernelRegistry& registry);
void AddBatchNormGradientKernels(KernelRegistry& registry);
void AddBatchNormKernels(KernelRegistry& registry);
void AddBlockKernels(KernelRegistry& registry);
void AddCheckKernels(KernelRegistry& registry);
void AddDiagonalKernels(KernelRegistry& registry);
void AddEuclideanNormKernels(KernelRegistry& registry);
void AddFillKernels(KernelRegistry& registry);
void AddGatherKernels(KernelRegistry& registry);
void AddIndexTupleKernels(KernelRegistry& registry);
void AddJoiningKernels(KernelRegistry& registry);
void AddLayoutKernels(KernelRegistry& registry);
void AddLossKernels(KernelRegistry& registry);
void AddReductionKernels(KernelRegistry& registry);
void AddSegmentKernels(KernelRegistry& registry);
void AddSequenceKernels(KernelRegistry& registry);
void AddShapeKernels(KernelRegistry& registry);
void AddSoftmaxKernels(KernelRegistry& registry);
void AddSortingKernels(KernelRegistry& registry);

// Adds the kernels of every file of this folder.
void AddCpuKernels(KernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_CPU_FAMILIES_H_
