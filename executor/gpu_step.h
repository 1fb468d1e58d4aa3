#ifndef EXECUTOR_GPU_STEP_H_
#define EXECUTOR_GPU_STEP_H_

#include <memory>

#include "executor/model.h"
#include "executor/region.h"
#include "executor/step.h"

namespace graphopt {

// The step that runs a cluster or one node on a GPU, as a program for the shapes that it meets.
// `fallback` has the same inputs and outputs. It runs where there can be no program or a check has
// failed, for arithmetic on a few integers that are on the host, and for variables that are.
std::unique_ptr<Step> MakeGpuStep(std::shared_ptr<const Graph> graph, const Region& region,
                                  std::unique_ptr<Step> fallback, Model& model);

}  // namespace graphopt

#endif  // EXECUTOR_GPU_STEP_H_
