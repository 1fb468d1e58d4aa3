#ifndef EXECUTOR_JIT_SCHEDULER_H_
#define EXECUTOR_JIT_SCHEDULER_H_

#include "absl/status/statusor.h"
#include "executor/jit/schedule.h"
#include "executor/jit/static_graph.h"

namespace graphopt {

// Fuses elementwise ops and row reductions into loops, and gives the other ops their kernels.
absl::StatusOr<Schedule> MakeSchedule(const StaticGraph& graph, const Runtime& runtime);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_SCHEDULER_H_
