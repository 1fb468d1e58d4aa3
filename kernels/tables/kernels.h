#ifndef KERNELS_TABLES_KERNELS_H_
#define KERNELS_TABLES_KERNELS_H_

#include "kernels/tensor_kernel.h"

namespace graphopt {

// The ops that make, fill and read lookup tables.
void AddTableKernels(TensorKernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_TABLES_KERNELS_H_
