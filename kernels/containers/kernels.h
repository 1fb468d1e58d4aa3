#ifndef KERNELS_CONTAINERS_KERNELS_H_
#define KERNELS_CONTAINERS_KERNELS_H_

#include "kernels/tensor_kernel.h"

namespace graphopt {

// Also AddN and ZerosLike of lists and optionals, as "AddN/variant" and "ZerosLike/variant".
void AddTensorListKernels(TensorKernelRegistry& registry);
// The ops on vectors of lists, with "Pack/variant" and "Unpack/variant".
void AddListBatchKernels(TensorKernelRegistry& registry);
void AddOptionalKernels(TensorKernelRegistry& registry);
// Where, Unique and the other ops whose values decide their results' sizes.
void AddSelectionKernels(TensorKernelRegistry& registry);
// SegmentSum, SparseSegmentSum and their kin.
void AddSortedSegmentKernels(TensorKernelRegistry& registry);
// TensorArray and Stack.
void AddTensorArrayKernels(TensorKernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_CONTAINERS_KERNELS_H_
