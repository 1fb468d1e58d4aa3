#include "kernels/registry.h"

#include "absl/base/no_destructor.h"
#include "kernels/algebra/kernels.h"
#include "kernels/codecs/kernels.h"
#include "kernels/containers/kernels.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/printing.h"
#include "kernels/elementwise/kernels.h"
#include "kernels/files/kernels.h"
#include "kernels/layers/kernels.h"
#include "kernels/media/kernels.h"
#include "kernels/parsing/kernels.h"
#include "kernels/sparse/kernels.h"
#include "kernels/state/kernels.h"
#include "kernels/tables/kernels.h"
#include "kernels/text/kernels.h"

namespace graphopt {

const KernelRegistry& CpuKernels() {
  static const absl::NoDestructor<KernelRegistry> kRegistry([] {
    KernelRegistry registry;
    AddAlgebraKernels(registry);
    AddCpuKernels(registry);
    AddElementwiseKernels(registry);
    AddLayerKernels(registry);
    AddMediaKernels(registry);
    AddStatelessRandomKernels(registry);
    return registry;
  }());
  return *kRegistry;
}

const TensorKernelRegistry& TensorKernels() {
  static const absl::NoDestructor<TensorKernelRegistry> kRegistry([] {
    TensorKernelRegistry registry;
    AddCsvKernel(registry);
    AddCtcKernels(registry);
    AddEmptyRowKernels(registry);
    AddExampleKernels(registry);
    AddFileKernels(registry);
    AddImageDecodingKernels(registry);
    AddImageEncodingKernels(registry);
    AddListBatchKernels(registry);
    AddMediaTensorKernels(registry);
    AddOptionalKernels(registry);
    AddPrintKernels(registry);
    AddRaggedConversionKernels(registry);
    AddRaggedGatherKernel(registry);
    AddRaggedRangeKernel(registry);
    AddRaggedVariantKernels(registry);
    AddRandomKernels(registry);
    AddRawDecodingKernels(registry);
    AddSelectionKernels(registry);
    AddSerializationKernels(registry);
    AddSetKernels(registry);
    AddSliceAssignKernels(registry);
    AddSortedSegmentKernels(registry);
    AddSparseArithmeticKernels(registry);
    AddSparseCountingKernels(registry);
    AddSparseCrossKernels(registry);
    AddSparseElementwiseKernels(registry);
    AddSparseLayoutKernels(registry);
    AddSparseReductionKernels(registry);
    AddTableKernels(registry);
    AddTensorArrayKernels(registry);
    AddTensorListKernels(registry);
    AddTextKernels(registry);
    AddTrainingKernels(registry);
    AddUpdateKernels(registry);
    AddVariableKernels(registry);
    return registry;
  }());
  return *kRegistry;
}

}  // namespace graphopt
