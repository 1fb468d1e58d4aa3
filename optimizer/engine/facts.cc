#include "optimizer/engine/facts.h"

#include "graph/traversal.h"
#include "optimizer/engine/node_properties.h"

namespace graphopt {
namespace {

constexpr int kMaxBranchDepth = 32;

int UnknownFrom(const Node& node) { return -1 - node.id(); }

bool IsSwitch(const Node& node) { return node.Is("Switch") || node.Is("RefSwitch"); }

// tf.cond switches its pivots on the predicate, and its data on an Identity of it.
Value PredicateOf(const Node& node) {
  Value predicate = node.input(1);
  for (int step = 0; step < kMaxBranchDepth; ++step) {
    if (!predicate.node->Has(Trait::kIdentity) || !IsTransparent(*predicate.node)) break;
    predicate = predicate.node->input(predicate.port);
  }
  return predicate;
}

}  // namespace

FactTable::Condition FactTable::Of(const Node& node) const {
  // A node that has not been noted gives a back edge.
  return node.id() < std::ssize(entries_) ? entries_[node.id()].condition : UnknownFrom(node);
}

FactTable::Condition FactTable::Of(Value value) {
  const Node& node = *value.node;
  const Condition parent = Of(node);
  if (!node.Has(Trait::kControlFlow) || !IsSwitch(node)) return parent;
  const Value predicate = PredicateOf(node);
  if (predicate.type().is_ref || Depth(parent) >= kMaxBranchDepth) return UnknownFrom(node);
  const auto [entry, is_new] =
      branch_index_.try_emplace({parent, predicate, value.port}, branches_.size());
  if (is_new) branches_.push_back({parent, predicate, Depth(parent) + 1});
  return entry->second;
}

FactTable::Condition FactTable::Both(Condition a, Condition b, const Node& node) const {
  if (a == b || b == 0) return a;
  if (a == 0) return b;
  if (Depth(a) < Depth(b)) std::swap(a, b);
  Condition outer = a;
  while (Depth(outer) > Depth(b)) outer = branches_[outer].parent;
  return outer == b ? a : UnknownFrom(node);
}

FactTable::Condition FactTable::Derive(const Node& node) {
  if (node.Is("Merge") && node.num_inputs() == 2) {
    const Condition a = Of(node.input(0));
    const Condition b = Of(node.input(1));
    const bool are_both_sides = a > 0 && b > 0 && a != b &&
                                branches_[a].parent == branches_[b].parent &&
                                branches_[a].predicate == branches_[b].predicate;
    return are_both_sides ? branches_[a].parent : UnknownFrom(node);
  }
  if (node.Has(Trait::kControlFlow) && !IsSwitch(node)) return UnknownFrom(node);
  Condition condition = 0;
  for (const Value input : node.inputs()) condition = Both(condition, Of(input), node);
  for (const Node* input : node.control_inputs()) condition = Both(condition, Of(*input), node);
  // A value that is fed is live in a branch that is not taken.
  return node.fed() && (condition != 0 || IsSwitch(node)) ? UnknownFrom(node) : condition;
}

bool FactTable::IsDead(Value value) const {
  const Node& node = *value.node;
  if ((*this)[node].dead) return true;
  const std::optional<int> taken = PortTaken(node);
  return taken && *taken != value.port;
}

bool FactTable::DeriveDead(const Node& node) const {
  if (node.fed() || node.Is("ControlTrigger") || TakesFunctions(node)) return false;
  if (node.Is("Merge") || node.Is("RefMerge")) {
    return std::ranges::all_of(node.inputs(), [&](Value input) {
      return IsBackEdge(input.node->op().name, node.op().name) || IsDead(input);
    });
  }
  return std::ranges::any_of(node.inputs(), [&](Value input) { return IsDead(input); }) ||
         std::ranges::any_of(node.control_inputs(),
                             [&](const Node* input) { return (*this)[*input].dead; });
}

bool FactTable::Note(const Node& node) {
  if (node.id() >= std::ssize(entries_)) entries_.resize(node.id() + 1);
  Facts facts{.follows_control_flow = node.Has(Trait::kControlFlow),
              .effectful = HasEffect(node),
              .writes = Writes(node),
              .inert = true};
  auto inherit = [&](const Node* input) {
    if (input->id() >= std::ssize(entries_)) return;  // A back edge, which enters a Merge.
    const Facts& earlier = (*this)[*input];
    facts.follows_control_flow |= earlier.follows_control_flow;
    facts.effectful |= earlier.effectful;
    facts.writes |= earlier.writes;
    facts.inert &= earlier.inert;
  };
  for (const Value input : node.inputs()) inherit(input.node);
  for (const Node* input : node.control_inputs()) inherit(input);
  // What a loop's body does is not in the order before its Exit.
  if (node.Has(Trait::kControlFlow) && node.op().name.ends_with("Exit")) {
    facts.effectful = facts.writes = true;
  }
  facts.inert = facts.inert && !facts.follows_control_flow && !facts.effectful && CannotFail(node);

  facts.dead = facts.follows_control_flow && DeriveDead(node);
  Entry& entry = entries_[node.id()];
  entry.condition = facts.follows_control_flow ? Derive(node) : 0;
  facts.conditional = entry.condition != 0 || (facts.follows_control_flow && IsSwitch(node));
  return std::exchange(entry.facts, facts) != facts;
}

}  // namespace graphopt
