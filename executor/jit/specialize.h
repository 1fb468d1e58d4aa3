#ifndef EXECUTOR_JIT_SPECIALIZE_H_
#define EXECUTOR_JIT_SPECIALIZE_H_

#include <span>

#include "absl/status/statusor.h"
#include "executor/jit/dialect.h"
#include "executor/jit/static_graph.h"
#include "executor/region.h"
#include "kernels/kernel.h"

namespace graphopt {

// Whether the node is a While, which Specialize unrolls.
bool IsLoop(const Node& node);
// Whether the node assigns to the whole of a resource variable, or adds to or subtracts from it.
bool IsUpdate(const Node& node);

// Whether Specialize knows what the node does.
bool CanSpecialize(const Node& node);

// The cluster for such inputs; those with a value are taken as constants, and a variable is given
// as its value. FAILED_PRECONDITION if a shape or a loop's length depends on any other value.
absl::StatusOr<StaticGraph> Specialize(const Region& cluster, std::span<const Operand> inputs,
                                       const Runtime& runtime, const Dialect* dialect = nullptr);

// Whether the value of that input might help after such a FAILED_PRECONDITION.
bool MayWantValueOf(int input, const absl::Status& status);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_SPECIALIZE_H_
