#ifndef KERNELS_MEDIA_KERNELS_H_
#define KERNELS_MEDIA_KERNELS_H_

#include "kernels/kernel.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

void AddMediaKernels(KernelRegistry& registry);
void AddMediaTensorKernels(TensorKernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_MEDIA_KERNELS_H_
