#ifndef KERNELS_ONEDNN_KERNELS_H_
#define KERNELS_ONEDNN_KERNELS_H_

#include "kernels/kernel.h"

namespace graphopt {

// Adds products, convolutions and pools, for the dtypes that oneDNN serves and for the others.
void AddOneDnnKernels(KernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_ONEDNN_KERNELS_H_
