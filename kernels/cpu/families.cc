#include "kernels/cpu/families.h"

namespace graphopt {

void AddCpuKernels(KernelRegistry& registry) {
  for (const auto add :
       {AddArgExtremeKernels, AddBatchNormGradientKernels, AddBatchNormKernels, AddBlockKernels,
        AddCheckKernels, AddDiagonalKernels, AddEuclideanNormKernels, AddFillKernels,
        AddGatherKernels, AddIndexTupleKernels, AddJoiningKernels, AddLayoutKernels, AddLossKernels,
        AddReductionKernels, AddSegmentKernels, AddSequenceKernels, AddShapeKernels,
        AddSoftmaxKernels, AddSortingKernels}) {
    add(registry);
  }
}

}  // namespace graphopt
