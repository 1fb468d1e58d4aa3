#include <algorithm>

#include "optimizer/engine/node_properties.h"
#include "optimizer/passes.h"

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

Outcome AbsorbIdentity(const Match& m, Patch& patch) {
  const Node& source = *m[kX].node;
  if (!patch.IsKept(m.root())) return kNoMatch;
  if (!patch.HasOneUse(source) || source.num_outputs() != 1 || source.Has(Trait::kInput) ||
      TakesFunctions(source)) {
    return Decline{"its input is needed under its own name"};
  }
  return patch.Emit(source.op().name, source.inputs(), source.attrs());
}

Outcome UseDefault(const Match& m, Patch& patch) {
  if (patch.IsKept(m.root())) return Decline{"callers name it"};
  return m[kX];
}

}  // namespace

Pass IdentitiesPass() {
  using enum Numerics;
  Rules rules = {
      {"RemoveIdentity", kExact,
       "Identity, IdentityN, Snapshot, StopGradient and PreventGradient give way to their input.",
       Op(Trait::kIdentity), RemoveIdentity},
      {"AbsorbIdentity", kExact,
       "An Identity that callers name gives its name to an op that only it uses.",
       Op("Identity", {Op(OpSet()).As(kX)}), AbsorbIdentity},
      {"UseDefault", kExact, "A PlaceholderWithDefault that is not fed gives way to its default.",
       Op("PlaceholderWithDefault", {kX}), UseDefault},
  };
  return {"identities", PassLabel::kDependency, std::move(rules)};
}

}  // namespace graphopt
