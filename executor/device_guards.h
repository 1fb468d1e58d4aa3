// Steps around the host's steps in a session that has GPUs.

#ifndef EXECUTOR_DEVICE_GUARDS_H_
#define EXECUTOR_DEVICE_GUARDS_H_

#include <memory>

#include "executor/step.h"
#include "graph/graph.h"
#include "kernels/gpu/gpu.h"

namespace graphopt {

// Copies to the host those inputs whose elements `step` reads, and the variables that it works on.
std::unique_ptr<Step> BringInputsToHost(const Node& node, std::unique_ptr<Step> step);

// For a node that gives a variable's handle: moves the value to the GPU, unless it stays on the
// host.
std::unique_ptr<Step> KeepVariableOn(gpu::Gpu& gpu, Node& node, std::unique_ptr<Step> step);

// Whether the tensor is a few integers or bools on the host, such as a shape or a counter.
bool IsHostIndex(const Tensor& tensor);

}  // namespace graphopt

#endif  // EXECUTOR_DEVICE_GUARDS_H_
