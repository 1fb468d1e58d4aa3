#ifndef KERNELS_LAYERS_POOL_H_
#define KERNELS_LAYERS_POOL_H_

#include "kernels/kernel.h"

namespace graphopt {

// The kernel of a MaxPool or AvgPool, on elements of `dtype`.
absl::StatusOr<Kernel> MakePool(const KernelSetup& setup, DType dtype);
// The same for a MaxPoolGrad or AvgPoolGrad, on float or double.
absl::StatusOr<Kernel> MakePoolGradient(const KernelSetup& setup, DType dtype);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_POOL_H_
