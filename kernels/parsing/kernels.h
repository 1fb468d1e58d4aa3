#ifndef KERNELS_PARSING_KERNELS_H_
#define KERNELS_PARSING_KERNELS_H_

#include "kernels/tensor_kernel.h"

namespace graphopt {

void AddCsvKernel(TensorKernelRegistry& registry);
void AddExampleKernels(TensorKernelRegistry& registry);
void AddRawDecodingKernels(TensorKernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_PARSING_KERNELS_H_
