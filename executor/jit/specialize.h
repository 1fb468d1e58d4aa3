#ifndef EXECUTOR_JIT_SPECIALIZE_H_
#define EXECUTOR_JIT_SPECIALIZE_H_

#include "absl/status/statusor.h"
#include "executor/jit/static_graph.h"
#include "executor/region.h"

namespace graphopt {

// The cluster for such inputs; those with a value are taken as constants. FAILED_PRECONDITION if a
// shape depends on any other value.
absl::StatusOr<StaticGraph> Specialize(const Region& cluster, std::span<const Operand> inputs,
                                       const Runtime& runtime);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_SPECIALIZE_H_
