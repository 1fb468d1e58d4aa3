#include "kernels/registry.h"

#include "absl/base/no_destructor.h"
#include "kernels/containers/kernels.h"
#include "kernels/cpu/families.h"
#include "kernels/elementwise/kernels.h"
#include "kernels/layers/kernels.h"
#include "kernels/state/kernels.h"

namespace graphopt {

const KernelRegistry& CpuKernels() {
  static const absl::NoDestructor<KernelRegistry> kRegistry([] {
    KernelRegistry registry;
    AddCpuKernels(registry);
    AddElementwiseKernels(registry);
    AddLayerKernels(registry);
    AddStatelessRandomKernels(registry);
    return registry;
  }());
  return *kRegistry;
}

const TensorKernelRegistry& TensorKernels() {
  static const absl::NoDestructor<TensorKernelRegistry> kRegistry([] {
    TensorKernelRegistry registry;
    AddRandomKernels(registry);
    AddSelectionKernels(registry);
    AddTensorArrayKernels(registry);
    AddTensorListKernels(registry);
    AddTrainingKernels(registry);
    AddUpdateKernels(registry);
    AddVariableKernels(registry);
    return registry;
  }());
  return *kRegistry;
}

}  // namespace graphopt
