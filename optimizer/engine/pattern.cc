#include "optimizer/engine/pattern.h"

#include <algorithm>

#include "optimizer/engine/node_properties.h"
#include "optimizer/engine/values.h"

namespace graphopt {
namespace {

Pattern OfKind(Pattern::Kind kind, Slot slot) {
  Pattern pattern(slot);
  pattern.kind = kind;
  return pattern;
}

}  // namespace

bool OpSet::Contains(const OpDef& op) const {
  if (traits_ != Trait::kNone) return op.Has(traits_);
  return names_.empty() || std::ranges::find(names_, op.name) != names_.end();
}

Pattern Pattern::As(Slot name) && {
  slot = name;
  return std::move(*this);
}

Pattern Op(OpSet ops, std::vector<Pattern> operands) {
  Pattern pattern = OfKind(Pattern::Kind::kOp, kNoSlot);
  pattern.ops = std::move(ops);
  pattern.operands = std::move(operands);
  return pattern;
}

Pattern Constant(Slot slot) { return OfKind(Pattern::Kind::kConstant, slot); }

Pattern Splat(Slot slot, double number) {
  Pattern pattern = OfKind(Pattern::Kind::kSplat, slot);
  pattern.number = number;
  return pattern;
}

Pattern AnyNode(OpSet ops) {
  Pattern pattern = OfKind(Pattern::Kind::kAnyNode, kNoSlot);
  pattern.ops = std::move(ops);
  return pattern;
}

unsigned Match::CountOrders(const Pattern& pattern) {
  unsigned orders = pattern.operands.size() == 2 ? 2 : 1;
  for (const Pattern& operand : pattern.operands) orders *= CountOrders(operand);
  return orders;
}

std::optional<Match> Match::Try(const Pattern& pattern, Node& root, unsigned order) {
  Match match(root, order);
  if (pattern.kind == Pattern::Kind::kAnyNode || match.MatchNode(pattern, root)) return match;
  return std::nullopt;
}

bool Match::MatchNode(const Pattern& pattern, Node& node) {
  const int count = static_cast<int>(pattern.operands.size());
  if (!pattern.ops.Contains(node.op()) || count > node.num_inputs()) return false;
  bool swapped = false;
  if (count == 2) {
    swapped = (swaps_ & 1) != 0;
    swaps_ >>= 1;
    if (swapped && !Commutes(node)) return false;
  }
  for (int i = 0; i < count; ++i) {
    if (!MatchValue(pattern.operands[i], node.input(swapped ? 1 - i : i))) return false;
  }
  return IsTransparent(node);
}

bool Match::MatchValue(const Pattern& pattern, Value value) {
  if (pattern.slot != kNoSlot) {
    Value& bound = values_[pattern.slot];
    if (bound.node != nullptr && bound != value) return false;
    bound = value;
  }
  const Tensor* constant = value.constant();
  switch (pattern.kind) {
    case Pattern::Kind::kConstant:
      return constant != nullptr;
    case Pattern::Kind::kSplat:
      return constant != nullptr && constant->size() > 0 && IsSplat(*constant, pattern.number);
    case Pattern::Kind::kOp:
      inner_nodes_.push_back(value.node);
      return value.port == 0 && MatchNode(pattern, *value.node);
    default:
      return true;
  }
}

}  // namespace graphopt
