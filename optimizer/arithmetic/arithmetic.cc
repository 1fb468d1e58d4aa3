#include "optimizer/arithmetic/arithmetic.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "optimizer/passes.h"

namespace graphopt {

std::optional<std::vector<Value>> Flatten(Patch& patch,
                                          absl::FunctionRef<bool(const Node&)> belongs,
                                          std::span<const Value> (*operands)(const Node&)) {
  Node& root = patch.root();
  auto is_member = [&](const Node& node) { return belongs(node) && IsTransparent(node); };
  if (!belongs(root) || (patch.HasOneUse(root) && is_member(*root.uses()[0].user)))
    return std::nullopt;
  std::vector<Value> leaves;
  std::vector<Value> pending = {root.output()};
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    Node& node = *value.node;
    if (&node != &root) {
      if (!patch.HasOneUse(node) || !is_member(node)) {
        leaves.push_back(value);
        continue;
      }
      patch.Absorb(node);
    }
    pending.insert(pending.end(), operands(node).rbegin(), operands(node).rend());
  }
  if (leaves.size() == operands(root).size()) return std::nullopt;
  return leaves;
}

Pass ArithmeticPass() {
  Pass pass = {"arithmetic", PassLabel::kArithmetic};
  for (const auto family :
       {NeutralElementRules, SignRules, CastRules, PowerRules, RegroupingRules, BroadcastRules,
        ReductionRules, ReshapeRules, SliceAndPadRules, JoinRules, TransposeRules, LookupRules}) {
    std::ranges::move(family(), std::back_inserter(pass.rules));
  }
  return pass;
}

}  // namespace graphopt
