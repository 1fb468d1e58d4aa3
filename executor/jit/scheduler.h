#ifndef EXECUTOR_JIT_SCHEDULER_H_
#define EXECUTOR_JIT_SCHEDULER_H_

#include <functional>

#include "absl/status/statusor.h"
#include "executor/jit/schedule.h"
#include "executor/jit/static_graph.h"

namespace graphopt {

// Adds the calls of a kLayer or a kKernel that has one result, and returns where that is.
using CallMaker =
    std::function<absl::StatusOr<View>(const StaticOp&, std::vector<View> inputs, Schedule&)>;

// Fuses elementwise ops and row reductions into loops. The other ops get the host's kernels, or go
// to `make_calls` if there is one.
absl::StatusOr<Schedule> MakeSchedule(const StaticGraph& graph, const Runtime& runtime,
                                      const CallMaker& make_calls = nullptr);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_SCHEDULER_H_
