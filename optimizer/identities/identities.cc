#include "optimizer/identities/identities.h"

#include <algorithm>

namespace graphopt {
namespace {

// Such a node is there to copy the value once, to where its users are.
bool MovesToAnotherDevice(const Node& node) {
  return !node.device.empty() && std::ranges::any_of(node.inputs(), [&](Value input) {
    return !input.node->device.empty() && input.node->device != node.device;
  });
}

Outcome RemoveIdentity(const Match& m, Patch& patch) {
  const Node& node = m.root();
  if (node.num_inputs() == 0) return Decline{"it has no value to pass on"};
  if (MovesToAnotherDevice(node)) return Decline{"it moves the value to another device"};
  const bool joins =
      node.num_inputs() > 1 && std::ranges::any_of(node.inputs(), [&](Value input) {
        return patch.facts(*input.node).conditional || patch.facts(*input.node).effectful;
      });
  if (joins) return Decline{"each result waits for the effects or the branch of the others"};
  return Results(node.inputs().begin(), node.inputs().end());
}

Outcome UseDefault(const Match& m, Patch& patch) {
  if (patch.IsKept(m.root())) return Decline{"callers name it"};
  return m[kX];
}

}  // namespace

Rules IdentityRules() {
  return {
      {"RemoveIdentity", Numerics::kExact, Op(Trait::kIdentity), RemoveIdentity},
      {"UseDefault", Numerics::kExact, Op("PlaceholderWithDefault", {kX}), UseDefault},
  };
}

}  // namespace graphopt
