#ifndef EXECUTOR_TENSOR_OP_STEP_H_
#define EXECUTOR_TENSOR_OP_STEP_H_

#include <memory>
#include <string>

#include "executor/model.h"
#include "executor/step.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

// Null if the node has none. An op on variants may have one under "Op/variant".
TensorKernelFactory FindTensorKernel(const Node& node);

// The step that runs a node with that kernel. `unique_name` tells it from all others of the
// session.
std::unique_ptr<Step> MakeTensorOpStep(const Node& node, std::string unique_name, Model& model);

}  // namespace graphopt

#endif  // EXECUTOR_TENSOR_OP_STEP_H_
