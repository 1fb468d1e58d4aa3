#ifndef KERNELS_CPU_PRINTING_H_
#define KERNELS_CPU_PRINTING_H_

#include <cstdint>
#include <string>

#include "kernels/tensor_kernel.h"

namespace graphopt {

// "[1 2 3...]": the first `limit` of `count` elements, or all if `limit` is negative.
std::string Summary(DType dtype, const void* data, int64_t count, int64_t limit);

// Print and PrintV2. They write to the log, whatever stream or file a graph names.
void AddPrintKernels(TensorKernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_CPU_PRINTING_H_
