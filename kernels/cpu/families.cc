#include "kernels/cpu/families.h"

namespace graphopt {

// One function for each op family of this folder. They are declared here, so that a new one
// recompiles no other.
void AddArgExtremeKernels(KernelRegistry& registry);
void AddBatchNormGradientKernels(KernelRegistry& registry);
void AddBatchNormKernels(KernelRegistry& registry);
void AddBlockKernels(KernelRegistry& registry);
void AddCheckKernels(KernelRegistry& registry);
void AddCountingKernels(KernelRegistry& registry);
void AddCrossKernels(KernelRegistry& registry);
void AddDiagonalKernels(KernelRegistry& registry);
void AddEuclideanNormKernels(KernelRegistry& registry);
void AddFillKernels(KernelRegistry& registry);
void AddGatherKernels(KernelRegistry& registry);
void AddIndexTupleKernels(KernelRegistry& registry);
void AddJoiningKernels(KernelRegistry& registry);
void AddLayoutKernels(KernelRegistry& registry);
void AddLossKernels(KernelRegistry& registry);
void AddSegmentKernels(KernelRegistry& registry);
void AddSequenceKernels(KernelRegistry& registry);
void AddShapeKernels(KernelRegistry& registry);
void AddSoftmaxKernels(KernelRegistry& registry);
void AddSortingKernels(KernelRegistry& registry);

void AddCpuKernels(KernelRegistry& registry) {
  for (const auto add : {AddArgExtremeKernels,    AddBatchNormGradientKernels,
                         AddBatchNormKernels,     AddBlockKernels,
                         AddCheckKernels,         AddCountingKernels,
                         AddCrossKernels,         AddDiagonalKernels,
                         AddEuclideanNormKernels, AddFillKernels,
                         AddGatherKernels,        AddIndexTupleKernels,
                         AddJoiningKernels,       AddLayoutKernels,
                         AddLossKernels,          AddReductionKernels,
                         AddSegmentKernels,       AddSequenceKernels,
                         AddShapeKernels,         AddSoftmaxKernels,
                         AddSortingKernels}) {
    add(registry);
  }
}

}  // namespace graphopt
