#include "kernels/media/kernels.h"

namespace graphopt {

void AddMediaKernels(KernelRegistry& /*registry*/) {}
void AddMediaTensorKernels(TensorKernelRegistry& /*registry*/) {}

}  // namespace graphopt
