#ifndef OPTIMIZER_ARITHMETIC_ARITHMETIC_H_
#define OPTIMIZER_ARITHMETIC_ARITHMETIC_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "optimizer/engine/node_properties.h"
#include "optimizer/engine/rule.h"
#include "optimizer/engine/values.h"

namespace graphopt {

// One for each file. Where two rules match a node, the earlier one is tried first.
Rules NeutralElementRules();
Rules SignRules();
Rules CastRules();
Rules PowerRules();
Rules RegroupingRules();
Rules BroadcastRules();
Rules ReductionRules();
Rules ReshapeRules();
Rules SliceAndPadRules();
Rules JoinRules();
Rules TransposeRules();
Rules LookupRules();

inline constexpr Decline kMayBroadcast{
    "the constant may broadcast the other operand to a larger shape"};
inline constexpr Decline kShared{"something else uses the inner result"};
inline constexpr Decline kNoKernel{"TensorFlow may have no kernel of the new op for this dtype"};

// The operands of the tree of nodes that `belongs` accepts, which ends in the patch's root and
// whose inner nodes have no other user. Nothing unless the root is the last node of a tree of
// several, so that a long chain is rewritten once. `operands` says which inputs count.
std::optional<std::vector<Value>> Flatten(Patch& patch,
                                          absl::FunctionRef<bool(const Node&)> belongs,
                                          std::span<const Value> (*operands)(const Node&));

}  // namespace graphopt

#endif  // OPTIMIZER_ARITHMETIC_ARITHMETIC_H_
