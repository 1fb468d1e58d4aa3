#ifndef EXECUTOR_PLANNED_CALLABLE_H_
#define EXECUTOR_PLANNED_CALLABLE_H_

#include <memory>

#include "executor/endpoints.h"
#include "executor/model.h"
#include "executor/session.h"

namespace graphopt {

// Optimizes and plans a graph to which `endpoints` are attached.
absl::StatusOr<std::shared_ptr<const Callable>> PlanCallable(Graph graph,
                                                             AttachedEndpoints endpoints,
                                                             std::shared_ptr<Model> model);

}  // namespace graphopt

#endif  // EXECUTOR_PLANNED_CALLABLE_H_
