#ifndef KERNELS_LAYERS_COMPLEX_PRODUCT_H_
#define KERNELS_LAYERS_COMPLEX_PRODUCT_H_

#include "absl/status/statusor.h"
#include "kernels/kernel.h"

namespace graphopt {

// The kernel of a node with the trait kProduct whose complex operands have elements.
absl::StatusOr<Kernel> MakeComplexProduct(const KernelSetup& setup);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_COMPLEX_PRODUCT_H_
