// Identities of elementwise arithmetic.

#include <cmath>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

constexpr Decline kMayBroadcast{"the constant may broadcast the other operand to a larger shape"};

// For op(x, y), where y is neutral.
Outcome KeepOperand(const Match& m, Patch& /*patch*/) {
  if (!BroadcastKeepsShape(m[kX].shape(), m[kY].shape())) return kMayBroadcast;
  return m[kX];
}

// True of integers, which have only one zero.
bool ZerosHaveSign(const Tensor& zeros, bool negative) {
  if (!IsFloating(zeros.dtype())) return true;
  for (int64_t i = 0, size = zeros.size(); i < size; ++i) {
    if (std::signbit(zeros.DoubleAt(i)) != negative) return false;
  }
  return true;
}

Outcome RemoveAddOfZero(const Match& m, Patch& patch) {
  if (!ZerosHaveSign(*m[kY].constant(), /*negative=*/true)) return Decline{"-0 + 0 is 0, not -0"};
  return KeepOperand(m, patch);
}

Outcome RemoveSubOfZero(const Match& m, Patch& patch) {
  if (!ZerosHaveSign(*m[kY].constant(), /*negative=*/false)) return Decline{"-0 - -0 is 0, not -0"};
  return KeepOperand(m, patch);
}

bool RepeatsInnerOp(const Match& m) {
  const Node& inner = *m[kInner].node;
  return &m.root().op() == &inner.op() && inner.num_inputs() == 1;
}

Outcome RemoveInvolution(const Match& m, Patch& /*patch*/) {
  if (!RepeatsInnerOp(m)) return Decline{"the ops differ"};
  return m[kX];
}

Outcome RemoveIdempotent(const Match& m, Patch& /*patch*/) {
  if (!RepeatsInnerOp(m)) return Decline{"the ops differ"};
  return m[kInner];
}

Outcome RemoveRedundantCast(const Match& m, Patch& /*patch*/) {
  if (m[kX].dtype() != m.root().type().dtype) return Decline{"it changes the dtype"};
  return m[kX];
}

Outcome ReplaceMulWithSquare(const Match& m, Patch& patch) {
  if (!IsFloating(m[kX].dtype()) && !IsIndex(m[kX].dtype())) {
    return Decline{"TensorFlow may have no Square for this dtype"};
  }
  return patch.Emit("Square", {m[kX]});
}

Outcome UseLog1p(const Match& m, Patch& patch) {
  if (!BroadcastKeepsShape(m[kX].shape(), m[kY].shape())) return kMayBroadcast;
  return patch.Emit("Log1p", {m[kX]});
}

// Op would not match an update, which is not transparent.
Pattern Update(OpSet ops) {
  Pattern pattern = AnyNode();
  pattern.ops = std::move(ops);
  return pattern;
}

Outcome RemoveZeroUpdate(const Match& m, Patch& patch) {
  const Node& update = m.root();
  const Value variable = update.input(0);
  const bool by_reference = variable.type().is_ref;
  const Tensor* change = update.input(1).constant();
  if (change == nullptr || !IsSplat(*change, 0)) return Decline{"it may change the variable"};
  if ((by_reference ? variable.shape() : variable.type().held_shape) != Shape::Of(change->dims())) {
    return Decline{"the variable may have another shape"};
  }
  if (update.num_outputs() == 0) return patch.Emit("NoOp", {});
  // An Identity in its place would read the variable before its users do.
  const bool needs_node = patch.IsKept(update) || !update.control_inputs().empty() ||
                          NeedsAnchor(variable) || !patch.facts(*update.input(1).node).inert;
  if (update.fed() || (needs_node && !update.uses().empty())) {
    return Decline{"its users need the reference, after what it waits for"};
  }
  return variable;
}

}  // namespace

Rules AlgebraRules() {
  using enum Numerics;
  return {
      {"RemoveMulByOne", kExact, Op("Mul", {kX, Splat(kY, 1)}), KeepOperand},
      {"RemoveDivByOne", kExact, Op({"Div", "RealDiv"}, {kX, Splat(kY, 1)}), KeepOperand},
      {"RemoveAddOfZero", kExact, Op(Trait::kSum, {kX, Splat(kY, 0)}), RemoveAddOfZero},
      {"RemoveSubOfZero", kExact, Op("Sub", {kX, Splat(kY, 0)}), RemoveSubOfZero},
      {"RemoveInvolution", kExact,
       Op(Trait::kInvolution, {Op(Trait::kInvolution, {kX}).As(kInner)}), RemoveInvolution},
      {"RemoveIdempotent", kExact, Op(Trait::kIdempotent, {Op(Trait::kIdempotent).As(kInner)}),
       RemoveIdempotent},
      {"RemoveRedundantCast", kExact, Op("Cast", {kX}), RemoveRedundantCast},
      {"ReplaceMulWithSquare", kExact, Op("Mul", {kX, kX}), ReplaceMulWithSquare},
      {"RemoveZeroUpdate", kRounding,
       Update({"AssignAdd", "AssignSub", "AssignAddVariableOp", "AssignSubVariableOp"}),
       RemoveZeroUpdate},
      {"UseLog1p", kFastMath, Op("Log", {Op(Trait::kSum, {kX, Splat(kY, 1)})}), UseLog1p},
  };
}

}  // namespace graphopt
