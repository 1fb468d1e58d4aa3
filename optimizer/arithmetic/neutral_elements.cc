// Ops with an operand that changes nothing, or that decides the result by itself.

#include <cmath>
#include <cstdint>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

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

Outcome RemoveZeroBias(const Match& m, Patch& /*patch*/) {
  const Shape& shape = m[kX].shape();
  const int axis = m.root().attrs().String("data_format") == "NCHW" ? 1 : -1;
  if (shape.rank() < 2 || !shape[axis].Is(m[kY].constant()->size()))
    return Decline{"it checks the number of channels"};
  return m[kX];
}

Outcome RemoveIntegerDivByOne(const Match& m, Patch& patch) {
  if (!IsInteger(m[kX].dtype())) return Decline{"it rounds a float"};
  return KeepOperand(m, patch);
}

// For op(x, y), whose result is y, broadcast.
Outcome KeepConstant(const Match& m, Patch& patch) {
  if (BroadcastKeepsShape(m[kY].shape(), m[kX].shape())) return m[kY];
  if (!BroadcastKeepsShape(m[kX].shape(), m[kY].shape())) return kMayBroadcast;
  if (!IsCommonNumber(m[kX].dtype()) && m[kX].dtype() != DType::kBool) return kNoKernel;
  return patch.Emit(IsSplat(*m[kY].constant(), 0) ? "ZerosLike" : "OnesLike", {m[kX]});
}

Outcome RemoveDivOfZero(const Match& m, Patch& patch) {
  if (!IsFloating(m[kX].dtype())) return Decline{"an integer division by zero fails"};
  return KeepConstant(m, patch);
}

Outcome RemoveProductOfZeros(const Match& m, Patch& patch) {
  auto is_zero = [](Value value) {
    return value.constant() != nullptr && IsSplat(*value.constant(), 0);
  };
  if (!is_zero(m[kX]) && !is_zero(m[kY])) return kNoMatch;
  const ValueType& type = m.root().type();
  if (!type.shape.fully_known() || !CannotFail(m.root()))
    return Decline{"its shapes are not known"};
  return patch.Emit("Fill", {patch.EmitIndices(type.shape.Sizes(), "shape"),
                             patch.EmitScalar(type.dtype, 0, "zero")});
}

Outcome RemoveSubOfSelf(const Match& m, Patch& patch) {
  if (!IsCommonNumber(m[kX].dtype())) return kNoKernel;
  return patch.Emit("ZerosLike", {m[kX]});
}

Outcome RemoveRedundantSelect(const Match& m, Patch& /*patch*/) {
  const Tensor* condition = m[kZ].constant();
  const bool is_decided = condition != nullptr && IsUniform(*condition);
  if (!is_decided && m[kX] != m[kY]) return kNoMatch;
  const Value chosen = is_decided && !*condition->data<bool>() ? m[kY] : m[kX];
  const Shape& shape = chosen.shape();
  const Shape& choices = m[kZ].shape();
  auto fits = [&](Value other) {
    return other == chosen || BroadcastKeepsShape(shape, other.shape());
  };
  const bool picks_rows =
      choices.rank() == 1 && shape.rank() > 0 && ProvablyEqual(choices[0], shape[0]);
  const bool keeps_shape = m.root().Is("SelectV2") ? fits(m[kX]) && fits(m[kY]) && fits(m[kZ])
                                                   : HaveOneShape(m.root().inputs().subspan(1)) &&
                                                         (choices.rank() == 0 || picks_rows ||
                                                          ProvablyEqual(choices, shape));
  if (!keeps_shape) return Decline{"it may broadcast, or checks the shapes"};
  return chosen;
}

Outcome RemoveZeroUpdate(const Match& m, Patch& patch) {
  const Node& update = m.root();
  const Value variable = update.input(0);
  const bool by_reference = variable.type().is_ref;
  const Tensor* change = update.input(1).constant();
  if (change == nullptr) return kNoMatch;
  if (!IsSplat(*change, 0)) return Decline{"it may change the variable"};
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

Rules NeutralElementRules() {
  using enum Numerics;
  return {
      {"RemoveMulByOne", kExact, "`x * 1` is `x`.", Op("Mul", {kX, Splat(kY, 1)}), KeepOperand},
      {"RemoveDivByOne", kExact, "`x / 1` is `x`.", Op({"Div", "RealDiv"}, {kX, Splat(kY, 1)}),
       KeepOperand},
      {"RemoveIntegerDivByOne", kExact, "`x // 1` is `x` for integers.",
       Op({"FloorDiv", "TruncateDiv"}, {kX, Splat(kY, 1)}), RemoveIntegerDivByOne},
      {"RemoveAddOfZero", kExact,
       "`x + -0` is `x`. For floats `x + 0` stays, as it turns -0 into 0.",
       Op(Trait::kSum, {kX, Splat(kY, 0)}), RemoveAddOfZero},
      {"RemoveSubOfZero", kExact, "`x - 0` is `x`.", Op("Sub", {kX, Splat(kY, 0)}),
       RemoveSubOfZero},
      {"IgnoreSignOfZero", kFastMath, "`x + 0` and `x - -0` are `x`.",
       Op({"Add", "AddV2", "Sub"}, {kX, Splat(kY, 0)}), KeepOperand},
      {"RemoveZeroBias", kIntegers, "A BiasAdd of zeros is its input.",
       Op("BiasAdd", {kX, Splat(kY, 0)}), RemoveZeroBias},
      {"RemoveMulByZero", kIntegers, "`x * 0` is zeros.", Op("Mul", {kX, Splat(kY, 0)}),
       KeepConstant},
      {"RemoveDivOfZero", kFastMath, "`0 / x` is zeros.",
       Op({"Div", "RealDiv"}, {Splat(kY, 0), kX}), RemoveDivOfZero},
      {"RemoveProductOfZeros", kIntegers, "A product with a matrix of zeros is zeros.",
       Op(Trait::kProduct, {kX, kY}), RemoveProductOfZeros},
      {"RemoveSubOfSelf", kIntegers, "`x - x` is zeros.", Op("Sub", {kX, kX}), RemoveSubOfSelf},
      {"RemoveAndWithTrue", kExact, "`x and true` is `x`.", Op("LogicalAnd", {kX, Splat(kY, 1)}),
       KeepOperand},
      {"RemoveOrWithFalse", kExact, "`x or false` is `x`.", Op("LogicalOr", {kX, Splat(kY, 0)}),
       KeepOperand},
      {"RemoveAndWithFalse", kExact, "`x and false` is false.",
       Op("LogicalAnd", {kX, Splat(kY, 0)}), KeepConstant},
      {"RemoveOrWithTrue", kExact, "`x or true` is true.", Op("LogicalOr", {kX, Splat(kY, 1)}),
       KeepConstant},
      {"RemoveRedundantSelect", kExact,
       "A Select on a uniform constant, or between equal operands, is one of them.",
       Op({"Select", "SelectV2"}, {kZ, kX, kY}), RemoveRedundantSelect},
      {"RemoveZeroUpdate", kRounding,
       "AssignAdd or AssignSub of constant zeros of the variable's shape goes. A -0 in the "
       "variable stays -0, and one that is not initialized is no longer an error there.",
       AnyNode({"AssignAdd", "AssignSub", "AssignAddVariableOp", "AssignSubVariableOp"}),
       RemoveZeroUpdate},
  };
}

}  // namespace graphopt
