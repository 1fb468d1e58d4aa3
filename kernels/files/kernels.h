#ifndef KERNELS_FILES_KERNELS_H_
#define KERNELS_FILES_KERNELS_H_

#include "kernels/tensor_kernel.h"

namespace graphopt {

// Ops on checkpoints and other files, which reach only what the session's FileAccess admits.
void AddFileKernels(TensorKernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_FILES_KERNELS_H_
