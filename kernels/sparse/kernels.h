#ifndef KERNELS_SPARSE_KERNELS_H_
#define KERNELS_SPARSE_KERNELS_H_

#include "kernels/tensor_kernel.h"

namespace graphopt {

void AddCtcKernels(TensorKernelRegistry& registry);
void AddEmptyRowKernels(TensorKernelRegistry& registry);
void AddRaggedConversionKernels(TensorKernelRegistry& registry);
void AddRaggedGatherKernel(TensorKernelRegistry& registry);
void AddRaggedRangeKernel(TensorKernelRegistry& registry);
void AddRaggedVariantKernels(TensorKernelRegistry& registry);
void AddSerializationKernels(TensorKernelRegistry& registry);
void AddSetKernels(TensorKernelRegistry& registry);
void AddSparseArithmeticKernels(TensorKernelRegistry& registry);
void AddSparseCountingKernels(TensorKernelRegistry& registry);
void AddSparseCrossKernels(TensorKernelRegistry& registry);
void AddSparseElementwiseKernels(TensorKernelRegistry& registry);
void AddSparseLayoutKernels(TensorKernelRegistry& registry);
void AddSparseReductionKernels(TensorKernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_SPARSE_KERNELS_H_
