#include "kernels/cpu/families.h"

namespace graphopt {

void AddCpuKernels(KernelRegistry& registry) {
  for (const auto add : {AddArgExtremeKernels, AddBatchNormKernels, AddBlockKernels,
                         AddCheckKernels, AddFillKernels, AddGatherKernels, AddJoiningKernels,
                         AddLayoutKernels, AddReductionKernels, AddShapeKernels,
                         AddSoftmaxKernels}) {
    add(registry);
  }
}

}  // namespace graphopt
