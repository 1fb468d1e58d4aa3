#ifndef EXECUTOR_JIT_COMPILE_H_
#define EXECUTOR_JIT_COMPILE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "executor/jit/program.h"
#include "executor/jit/schedule.h"
#include "executor/jit/static_graph.h"
#include "executor/region.h"

namespace graphopt {

// The stages between Specialize and a Program.
absl::StatusOr<Schedule> ScheduleForHost(StaticGraph graph, const Runtime& runtime);

// Compiles a cluster for the host and for such inputs; those with a value are taken as constants.
// FAILED_PRECONDITION if a shape depends on any other value.
absl::StatusOr<std::shared_ptr<const Program>> Compile(const Region& cluster,
                                                       std::span<const Operand> inputs,
                                                       const Runtime& runtime);

// The same for inputs that have kAnyBatch. UNIMPLEMENTED unless each item is treated on its own.
absl::StatusOr<std::shared_ptr<const Program>> CompileForAnyBatch(const Region& cluster,
                                                                  std::span<const Operand> open,
                                                                  const Runtime& runtime);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_COMPILE_H_
