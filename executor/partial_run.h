#ifndef EXECUTOR_PARTIAL_RUN_H_
#define EXECUTOR_PARTIAL_RUN_H_

#include <memory>

#include "executor/model.h"
#include "executor/session.h"

namespace graphopt {

// What all partial runs with one set of endpoints share: the plans of their steps. Thread-safe.
class PartialPlan;

absl::StatusOr<std::shared_ptr<PartialPlan>> MakePartialPlan(Graph graph, Endpoints endpoints,
                                                             std::shared_ptr<Model> model);

std::unique_ptr<PartialRun> StartPartialRun(std::shared_ptr<PartialPlan> plan);

}  // namespace graphopt

#endif  // EXECUTOR_PARTIAL_RUN_H_
