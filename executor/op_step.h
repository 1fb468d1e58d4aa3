#ifndef EXECUTOR_OP_STEP_H_
#define EXECUTOR_OP_STEP_H_

#include <memory>

#include "executor/step.h"
#include "kernels/kernel.h"

namespace graphopt {

// The step that runs one node with its plain kernel, or an error if the node can never run.
absl::StatusOr<std::unique_ptr<Step>> MakeOpStep(const Node& node, const Runtime& runtime);

}  // namespace graphopt

#endif  // EXECUTOR_OP_STEP_H_
