#ifndef KERNELS_STATE_KERNELS_H_
#define KERNELS_STATE_KERNELS_H_

#include "kernels/kernel.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

// Making, reading and assigning variables.
void AddVariableKernels(TensorKernelRegistry& registry);
// Arithmetic on variables, whole or scattered.
void AddUpdateKernels(TensorKernelRegistry& registry);
void AddSliceAssignKernels(TensorKernelRegistry& registry);
void AddTrainingKernels(TensorKernelRegistry& registry);
void AddRandomKernels(TensorKernelRegistry& registry);
void AddStatelessRandomKernels(KernelRegistry& registry);

}  // namespace graphopt

#endif  // KERNELS_STATE_KERNELS_H_
