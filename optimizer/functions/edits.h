#ifndef OPTIMIZER_FUNCTIONS_EDITS_H_
#define OPTIMIZER_FUNCTIONS_EDITS_H_

#include <vector>

#include "optimizer/functions/open_node.h"

namespace graphopt {

// The edits of an open node. Each returns whether it changed anything. The flags in `used` are by
// the node's ports as they were. With `keeps_errors`, what may fail counts as used.

// Whether it is a tensor, and small enough to be copied into bodies.
bool IsWorthBinding(const Tensor& constant);
// Puts such constant arguments into the bodies that read them.
bool BindConstants(OpenNode& open, std::span<const ValueType> types);
// For a call or a branch.
bool RemoveUnusedResults(OpenNode& open, const std::vector<bool>& used, bool keeps_errors);
bool RemoveUnusedArguments(OpenNode& open);
// For a loop: the state that no user, no effect and not the condition depends on.
bool RemoveUnusedState(OpenNode& open, const std::vector<bool>& used, bool keeps_errors);

// Builds, before the loop, what its body computes from invariants alone, and passes that in as
// further state. Returns the further arguments. `arguments` are those that it has now.
std::vector<Value> HoistInvariants(OpenNode& open, std::span<const Value> arguments, Patch& patch);

// Whether a write is in a body that nothing there needs. Runtimes differ on whether it runs.
bool HasLooseWrite(const OpenNode& open);

}  // namespace graphopt

#endif  // OPTIMIZER_FUNCTIONS_EDITS_H_
