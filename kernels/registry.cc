#include "kernels/registry.h"

#include "absl/base/no_destructor.h"
#include "kernels/cpu/families.h"
#include "kernels/elementwise/kernels.h"
#include "kernels/layers/kernels.h"

namespace graphopt {

const KernelRegistry& CpuKernels() {
  static const absl::NoDestructor<KernelRegistry> kRegistry([] {
    KernelRegistry registry;
    AddCpuKernels(registry);
    AddElementwiseKernels(registry);
    AddLayerKernels(registry);
    return registry;
  }());
  return *kRegistry;
}

const TensorKernelRegistry& TensorKernels() {
  static const absl::NoDestructor<TensorKernelRegistry> kRegistry([] {
    TensorKernelRegistry registry;
    return registry;
  }());
  return *kRegistry;
}

}  // namespace graphopt
