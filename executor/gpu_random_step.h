#ifndef EXECUTOR_GPU_RANDOM_STEP_H_
#define EXECUTOR_GPU_RANDOM_STEP_H_

#include <memory>
#include <string>

#include "executor/model.h"
#include "executor/step.h"

namespace graphopt {

// The step of a node for which DrawsOnGpu holds. Its inputs are on the host. `fallback` has the
// same stream, and runs for empty results and to report bad inputs.
std::unique_ptr<Step> MakeGpuRandomStep(const Node& node, std::string unique_name,
                                        std::unique_ptr<Step> fallback, Model& model);

}  // namespace graphopt

#endif  // EXECUTOR_GPU_RANDOM_STEP_H_
