#include "kernels/algebra/kernels.h"

namespace graphopt {

// One function for each op family of this folder.
void AddEinsumKernels(KernelRegistry& registry);
void AddFourierKernels(KernelRegistry& registry);
void AddOrthogonalKernels(KernelRegistry& registry);
void AddSolverKernels(KernelRegistry& registry);
void AddSvdKernels(KernelRegistry& registry);

void AddAlgebraKernels(KernelRegistry& registry) {
  for (const auto add : {AddEinsumKernels, AddFourierKernels, AddOrthogonalKernels,
                         AddSolverKernels, AddSvdKernels}) {
    add(registry);
  }
}

}  // namespace graphopt
