#include "executor/jit/compile.h"

#include "executor/jit/attention.h"
#include "executor/jit/batch_last.h"
#include "executor/jit/endings.h"
#include "executor/jit/host_loops.h"
#include "executor/jit/scheduler.h"
#include "executor/jit/specialize.h"
#include "graph/status_macros.h"

namespace graphopt {

absl::StatusOr<Schedule> ScheduleForHost(StaticGraph graph, const Runtime& runtime) {
  PutBatchLast(graph);
  FuseEndings(graph);
  ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(graph, runtime));
  RETURN_IF_ERROR(CompileLoopsForHost(schedule));
  RETURN_IF_ERROR(FuseAttention(schedule, runtime));
  return schedule;
}

absl::StatusOr<std::shared_ptr<const Program>> Compile(const Region& cluster,
                                                       std::span<const Operand> inputs,
                                                       const Runtime& runtime) {
  ASSIGN_OR_RETURN(StaticGraph graph, Specialize(cluster, inputs, runtime));
  ASSIGN_OR_RETURN(Schedule schedule, ScheduleForHost(std::move(graph), runtime));
  return std::make_shared<Program>(std::vector(inputs.begin(), inputs.end()), std::move(schedule),
                                   runtime.pool);
}

}  // namespace graphopt
