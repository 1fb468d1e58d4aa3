// Negations of numbers and of truths, and ops that undo or repeat each other.

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

bool RepeatsInnerOp(const Match& m) {
  const Node& inner = *m[kInner].node;
  return &m.root().op() == &inner.op() && inner.num_inputs() == 1;
}

Outcome RemoveInvolution(const Match& m, Patch& /*patch*/) {
  if (!RepeatsInnerOp(m)) return kNoMatch;
  return m[kX];
}

Outcome RemoveIdempotent(const Match& m, Patch& /*patch*/) {
  if (!RepeatsInnerOp(m)) return kNoMatch;
  return m[kInner];
}

Outcome RemoveDoubleReciprocal(const Match& m, Patch& /*patch*/) {
  if (!IsFloating(m[kX].dtype())) return Decline{"an integer's reciprocal is truncated"};
  return m[kX];
}

Outcome ReplaceAddOfNeg(const Match& m, Patch& patch) { return patch.Emit("Sub", {m[kX], m[kY]}); }

Outcome ReplaceSubOfNeg(const Match& m, Patch& patch) {
  return patch.Emit("AddV2", {m[kX], m[kY]});
}

// -x * -y, or a constant in the place of either.
Outcome CancelNegations(const Match& m, Patch& patch) {
  if (!m.root().Is("Mul") && !IsFloating(m[kX].dtype())) return kNoMatch;
  std::array<Value, 2> operands = {m[kX], m[kY]};
  auto is_negation = [](Value value) {
    return value.node->Is("Neg") && IsTransparent(*value.node);
  };
  auto is_small = [](Value value) {
    return value.constant() != nullptr && value.constant()->size() == 1;
  };
  if (!IsReal(m[kX].dtype()) || std::ranges::none_of(operands, is_negation) ||
      !std::ranges::all_of(operands,
                           [&](Value value) { return is_negation(value) || is_small(value); })) {
    return kNoMatch;
  }
  for (Value& operand : operands) {
    const Node* negation = patch.LookThrough(operand, "Neg");
    const std::optional<Value> opposite =
        negation != nullptr ? negation->input(0)
                            : patch.EmitFolded("Neg", {*operand.constant()}, "negated");
    if (!opposite) return kNoKernel;
    operand = *opposite;
  }
  return patch.EmitLike(m.root(), operands);
}

Outcome RemoveIgnoredSign(const Match& m, Patch& patch) {
  if (!IsReal(m[kX].dtype())) return kNoMatch;
  return patch.EmitLike(m.root(), {m[kX]});
}

Outcome UseNeg(const Match& m, Patch& patch) {
  if (!IsCommonNumber(m[kX].dtype())) return kNoKernel;
  if (!BroadcastKeepsShape(m[kX].shape(), m[kY].shape())) return kMayBroadcast;
  return patch.Emit("Neg", {m[kX]});
}

Outcome InvertComparison(const Match& m, Patch& patch) {
  static constexpr std::string_view kPairs[] = {"Equal",        "NotEqual", "Less",
                                                "GreaterEqual", "Greater",  "LessEqual"};
  const Node& comparison = *m[kInner].node;
  if (!patch.HasOneUse(comparison)) return kShared;
  if (ToleratesAnyShapes(comparison)) return Decline{"it compares shapes that may not broadcast"};
  const auto index = std::ranges::find(kPairs, comparison.op().name) - std::begin(kPairs);
  return patch.Emit(kPairs[index ^ 1], comparison.inputs());
}

Outcome SwapSelect(const Match& m, Patch& patch) {
  return patch.EmitLike(m.root(), {m[kZ], m[kY], m[kX]});
}

}  // namespace

Rules SignRules() {
  using enum Numerics;
  return {
      {"RemoveInvolution", kExact,
       "`Neg(Neg(x))` is `x`, and so with the other ops that undo themselves.",
       Op(Trait::kInvolution, {Op(Trait::kInvolution, {kX}).As(kInner)}), RemoveInvolution},
      {"RemoveIdempotent", kExact,
       "`Floor(Floor(x))` is `Floor(x)`, and so with the other ops that change nothing a second "
       "time.",
       Op(Trait::kIdempotent, {Op(Trait::kIdempotent).As(kInner)}), RemoveIdempotent},
      {"RemoveDoubleReciprocal", kFastMath, "`Reciprocal(Reciprocal(x))` is `x`.",
       Op({"Reciprocal", "Inv"}, {Op({"Reciprocal", "Inv"}, {kX})}), RemoveDoubleReciprocal},
      {"ReplaceAddOfNeg", kExact, "`x + -y` is `x - y`.", Op(Trait::kSum, {kX, Op("Neg", {kY})}),
       ReplaceAddOfNeg},
      {"ReplaceSubOfNeg", kExact, "`x - -y` is `x + y`.", Op("Sub", {kX, Op("Neg", {kY})}),
       ReplaceSubOfNeg},
      {"CancelNegations", kExact,
       "`-x * -y` is `x * y`, and `-x * c` is `x * -c`; likewise for quotients.",
       Op({"Mul", "RealDiv"}, {kX, kY}), CancelNegations},
      {"RemoveIgnoredSign", kExact, "Square and Abs take the input of a Neg or an Abs.",
       Op({"Square", "Abs"}, {Op({"Neg", "Abs"}, {kX})}), RemoveIgnoredSign},
      {"ReplaceMulWithNeg", kExact, "`x * -1` is `Neg(x)`.", Op("Mul", {kX, Splat(kY, -1)}),
       UseNeg},
      {"ReplaceSubWithNeg", kIntegers, "`0 - x` is `Neg(x)`.", Op("Sub", {Splat(kY, 0), kX}),
       UseNeg},
      {"InvertEquality", kExact, "`not (x == y)` is `x != y`, and the reverse.",
       Op("LogicalNot", {Op({"Equal", "NotEqual"}).As(kInner)}), InvertComparison},
      {"InvertComparison", kIntegers, "`not (x < y)` is `x >= y`, and so on.",
       Op("LogicalNot", {Op({"Less", "LessEqual", "Greater", "GreaterEqual"}, {kX}).As(kInner)}),
       InvertComparison},
      {"SwapSelect", kExact, "A Select on a negation swaps its operands.",
       Op({"Select", "SelectV2"}, {Op("LogicalNot", {kZ}), kX, kY}), SwapSelect},
  };
}

}  // namespace graphopt
