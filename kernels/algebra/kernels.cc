#include "kernels/algebra/kernels.h"

namespace graphopt {

void AddAlgebraKernels(KernelRegistry& /*registry*/) {}

}  // namespace graphopt
