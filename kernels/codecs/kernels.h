#ifndef KERNELS_CODECS_KERNELS_H_
#define KERNELS_CODECS_KERNELS_H_

#include "kernels/tensor_kernel.h"

namespace graphopt {

void AddImageDecodingKernels(TensorKernelRegistry& registry);
void AddImageEncodingKernels(TensorKernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_CODECS_KERNELS_H_
