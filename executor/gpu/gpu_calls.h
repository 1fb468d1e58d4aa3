#ifndef EXECUTOR_GPU_GPU_CALLS_H_
#define EXECUTOR_GPU_GPU_CALLS_H_

#include "absl/status/statusor.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// Schedules the graph as loops, other generated kernels and calls to libraries. UNIMPLEMENTED if an
// op is left that has no GPU form.
absl::StatusOr<Schedule> ScheduleForGpu(StaticGraph graph, const Runtime& runtime, bool fast_math);

}  // namespace graphopt

#endif  // EXECUTOR_GPU_GPU_CALLS_H_
