#ifndef EXECUTOR_CLUSTER_STEP_H_
#define EXECUTOR_CLUSTER_STEP_H_

#include <memory>

#include "executor/model.h"
#include "executor/plan.h"
#include "executor/region.h"
#include "executor/step.h"

namespace graphopt {

// The step that runs a cluster on its device: compiled for the shapes that it meets, and by its
// plain plan wherever there is no compiled code yet or that code gives up. `model` must outlive it.
absl::StatusOr<std::unique_ptr<Step>> MakeClusterStep(std::shared_ptr<const Graph> graph,
                                                      const Region& cluster,
                                                      Plan::StepFactory make_step, Model& model);

}  // namespace graphopt

#endif  // EXECUTOR_CLUSTER_STEP_H_
