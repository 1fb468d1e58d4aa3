#ifndef OPTIMIZER_ENGINE_PATTERN_H_
#define OPTIMIZER_ENGINE_PATTERN_H_

// Patterns read like the expressions that they match: `Op("Log", {Op(Trait::kSum, {kX, Splat(kY,
// 1)})})`. An Op only matches a transparent node (see IsTransparent).

#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "graph/graph.h"

namespace graphopt {

// Ops by name or by trait. The default set has every op.
class OpSet {
 public:
  // NOLINTBEGIN(*-explicit-*): patterns name ops in place.
  OpSet() = default;
  OpSet(const char* name) : names_{name} {}
  OpSet(std::initializer_list<std::string_view> names) : names_(names) {}
  OpSet(Trait any) : traits_(any) {}
  // NOLINTEND(*-explicit-*)

  bool Contains(const OpDef& op) const;

 private:
  absl::InlinedVector<std::string_view, 2> names_;
  Trait traits_ = Trait::kNone;
};

// Names for matched values. A slot that appears twice in a pattern matches one value twice.
enum Slot : uint8_t { kX, kY, kZ, kInner, kOther, kNoSlot };

struct Pattern {
  enum class Kind : uint8_t { kValue, kConstant, kSplat, kOp, kAnyNode };

  // A bare slot matches any value.
  Pattern(Slot name = kNoSlot) : slot(name) {}  // NOLINT(*-explicit-*)
  // Also binds what this matches.
  Pattern As(Slot name) &&;

  Kind kind = Kind::kValue;
  Slot slot;
  double number = 0;
  OpSet ops;
  std::vector<Pattern> operands;
};

// Result 0 of one of `ops`, whose first inputs match `operands`. Where the op commutes, both orders
// are tried.
Pattern Op(OpSet ops, std::vector<Pattern> operands = {});
// A value that is known before a run.
Pattern Constant(Slot slot);
// A real constant whose elements all equal `number`, and there is at least one.
Pattern Splat(Slot slot, double number);
// As a root: any node among `ops`, transparent or not.
Pattern AnyNode(OpSet ops = {});

class Match {
 public:
  // How many ways of swapping operands `pattern` may have.
  static unsigned CountOrders(const Pattern& pattern);
  // Matches under one of those ways.
  static std::optional<Match> Try(const Pattern& pattern, Node& root, unsigned order);

  Node& root() const { return *root_; }
  Value operator[](Slot slot) const { return values_[slot]; }
  // The nodes below the root that Op patterns matched.
  const absl::InlinedVector<Node*, 2>& inner_nodes() const { return inner_nodes_; }

 private:
  Match(Node& root, unsigned order) : root_(&root), swaps_(order) {}
  bool MatchNode(const Pattern& pattern, Node& node);
  bool MatchValue(const Pattern& pattern, Value value);

  Node* root_;
  unsigned swaps_;  // A bit for each Op of two operands that is still to be matched.
  std::array<Value, kNoSlot> values_;
  absl::InlinedVector<Node*, 2> inner_nodes_;
};

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_PATTERN_H_
