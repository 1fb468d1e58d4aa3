#ifndef KERNELS_ALGEBRA_KERNELS_H_
#define KERNELS_ALGEBRA_KERNELS_H_

#include "kernels/kernel.h"

namespace graphopt {

void AddAlgebraKernels(KernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_ALGEBRA_KERNELS_H_
