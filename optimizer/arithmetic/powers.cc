// Powers, quotients, logarithms, and the functions that have an op of their own.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

Outcome ReplaceMulWithSquare(const Match& m, Patch& patch) {
  if (!IsCommonNumber(m[kX].dtype())) return kNoKernel;
  return patch.Emit("Square", {m[kX]});
}

Outcome UseSquaredDifference(const Match& m, Patch& patch) {
  if (!IsLongFloat(m[kX].dtype()) && !IsIndex(m[kX].dtype()))
    return Decline{"the op would round or conjugate in another way"};
  if (!patch.HasOneUse(m[kInner])) return kShared;
  return patch.Emit("SquaredDifference", {m[kX], m[kY]});
}

// The one value of the constant operand, if it leaves the shape of the other alone.
std::optional<double> ScalarOperand(const Match& m) {
  const Tensor& constant = *m[kY].constant();
  if (!IsUniform(constant) || !BroadcastKeepsShape(m[kX].shape(), m[kY].shape()))
    return std::nullopt;
  return constant.DoubleAt(0);
}

Outcome ExpandWholePower(const Match& m, Patch& patch) {
  const Value x = m[kX];
  const std::optional<double> exponent = ScalarOperand(m);
  if (!exponent) return Decline{"the exponents differ, or may broadcast the base"};
  if (!IsCommonNumber(x.dtype())) return kNoKernel;
  if (*exponent == 0) return patch.Emit("OnesLike", {x});
  if (*exponent == 1) return x;
  if (*exponent == 2) return patch.Emit("Square", {x});
  if (*exponent == -1 && IsFloating(x.dtype()))
    return patch.Emit("RealDiv", {patch.EmitScalar(x.dtype(), 1, "one"), x});
  if (*exponent != 3 || SizeOf(x.dtype()) < sizeof(float))
    return Decline{"no cheaper form is as accurate"};
  return patch.Emit("Mul", {x, patch.Emit("Square", {x}, {}, "square")});
}

Outcome UseSquareRoot(const Match& m, Patch& patch) {
  const std::optional<double> exponent = ScalarOperand(m);
  if (!exponent || std::abs(*exponent) != 0.5) return kNoMatch;
  return patch.Emit(*exponent > 0 ? "Sqrt" : "Rsqrt", {m[kX]});
}

bool IsInvertible(const Tensor& divisor, bool exactly) {
  constexpr double kLargest = 0x1p100;
  for (int64_t i = 0, size = divisor.size(); i < size; ++i) {
    const double magnitude = std::abs(divisor.DoubleAt(i));
    int exponent = 0;
    if (!(magnitude < kLargest && magnitude > 1 / kLargest)) return false;
    if (exactly && std::frexp(magnitude, &exponent) != 0.5) return false;
  }
  return true;
}

template <bool kExactly>
Outcome MultiplyByReciprocal(const Match& m, Patch& patch) {
  const Tensor& divisor = *m[kY].constant();
  if (!IsLongFloat(divisor.dtype())) return kNoMatch;
  if (!IsInvertible(divisor, kExactly))
    return Decline{"the reciprocal would be rounded, or out of range"};
  const auto reciprocal =
      patch.EmitFolded("RealDiv", {Tensor::ScalarOf(divisor.dtype(), 1), divisor}, "reciprocal");
  if (!reciprocal) return kNoKernel;
  return patch.Emit("Mul", {m[kX], *reciprocal});
}

// For a root that joins f(x) and ones.
Outcome EmitUnary(std::string_view op, const Match& m, Patch& patch) {
  if (!IsFloating(m[kX].dtype())) return kNoKernel;
  if (!BroadcastKeepsShape(m[kX].shape(), m[kY].shape())) return kMayBroadcast;
  return patch.Emit(op, {m[kX]});
}

Outcome UseReciprocal(const Match& m, Patch& patch) { return EmitUnary("Reciprocal", m, patch); }
Outcome UseLog1p(const Match& m, Patch& patch) { return EmitUnary("Log1p", m, patch); }

Outcome UseExpm1(const Match& m, Patch& patch) {
  if (!patch.HasOneUse(m[kInner])) return kShared;
  return EmitUnary("Expm1", m, patch);
}

Outcome UseRsqrt(const Match& m, Patch& patch) {
  if (!IsFloating(m[kX].dtype())) return kNoKernel;
  if (!patch.HasOneUse(m[kInner])) return kShared;
  return patch.Emit("Mul", {m[kX], patch.Emit("Rsqrt", {m[kY]}, {}, "rsqrt")});
}

Outcome UseLogSoftmax(const Match& m, Patch& patch) {
  if (!patch.HasOneUse(m[kInner])) return kShared;
  return patch.Emit("LogSoftmax", {m[kX]});
}

bool FoldsEachRow(const Node& reduction) {
  const auto axes = AxesOf(reduction.input(1), reduction.input(0).shape());
  return axes && reduction.attrs().Bool("keep_dims") && !axes->empty() && axes->back() &&
         std::count(axes->begin(), axes->end(), true) == 1;
}

// Exp(x - Max(x)) / Sum(Exp(x - Max(x))).
Outcome UseSoftmax(const Match& m, Patch& patch) {
  if (!IsLongFloat(m[kX].dtype())) return Decline{"the op would round its steps in another way"};
  if (!FoldsEachRow(*m[kY].node) || !FoldsEachRow(*m[kZ].node))
    return Decline{"it does not reduce the last axis alone"};
  if (m[kInner].node->uses().size() != 2 || !patch.HasOneUse(m[kZ])) return kShared;
  return patch.Emit("Softmax", {m[kX]});
}

Pattern DecomposedSoftmax() {
  Pattern powers = Op("Exp", {Op("Sub", {kX, Op("Max", {kX}).As(kY)})}).As(kInner);
  return Op({"Div", "RealDiv"}, {std::move(powers), Op("Sum", {kInner}).As(kZ)});
}

// Maximum does not commute, as it tells 0 from -0. Here its operands have one sign.
std::optional<Match> MatchLeakyMaximum(Node& maximum) {
  const Pattern scaled = Op("Mul", {kX, Constant(kY)}).As(kInner);
  for (const Pattern& pattern : {Op("Maximum", {kX, scaled}), Op("Maximum", {scaled, kX})}) {
    for (unsigned order = 0; order < Match::CountOrders(pattern); ++order) {
      if (std::optional<Match> match = Match::Try(pattern, maximum, order)) return match;
    }
  }
  return std::nullopt;
}

// The two differ for an infinite x only if alpha is 0.
Outcome UseLeakyRelu(const Match& root, Patch& patch) {
  const std::optional<Match> found = MatchLeakyMaximum(root.root());
  if (!found || (*found)[kX].dtype() != DType::kFloat) return kNoMatch;
  const Match& m = *found;
  const std::optional<double> alpha = ScalarOperand(m);
  if (!alpha || !(*alpha > 0 && *alpha <= 1))
    return Decline{"alpha is no scalar above 0 and up to 1"};
  if (!patch.HasOneUse(m[kInner])) return kShared;
  patch.Absorb(*m[kInner].node);
  return patch.Emit("LeakyRelu", {m[kX]}, {{"alpha", static_cast<float>(*alpha)}});
}

OpSet Quotients() { return {"Div", "RealDiv"}; }

}  // namespace

Rules PowerRules() {
  using enum Numerics;
  return {
      {"ReplaceMulWithSquare", kExact, "`x * x` is `Square(x)`.", Op("Mul", {kX, kX}),
       ReplaceMulWithSquare},
      {"UseSquaredDifference", kExact, "`Square(x - y)` is `SquaredDifference(x, y)`.",
       Op("Square", {Op("Sub", {kX, kY}).As(kInner)}), UseSquaredDifference},
      {"ExpandWholePower", kRounding, "A Pow of -1, 0, 1, 2 or 3 becomes a quotient or products.",
       Op("Pow", {kX, Constant(kY)}), ExpandWholePower},
      {"UseSquareRoot", kFastMath, "A Pow of 0.5 or -0.5 is Sqrt or Rsqrt.",
       Op("Pow", {kX, Constant(kY)}), UseSquareRoot},
      {"DivideByPowerOfTwo", kExact, "A division by powers of two becomes a product.",
       Op(Quotients(), {kX, Constant(kY)}), MultiplyByReciprocal<true>},
      {"MultiplyByReciprocal", kFastMath, "A division by a constant becomes a product.",
       Op(Quotients(), {kX, Constant(kY)}), MultiplyByReciprocal<false>},
      {"UseRsqrt", kFastMath, "`x / Sqrt(y)` is `x * Rsqrt(y)`.",
       Op(Quotients(), {kX, Op("Sqrt", {kY}).As(kInner)}), UseRsqrt},
      {"UseReciprocal", kFastMath, "`1 / x` is `Reciprocal(x)`.",
       Op(Quotients(), {Splat(kY, 1), kX}), UseReciprocal},
      {"UseLog1p", kFastMath, "`Log(1 + x)` is `Log1p(x)`.",
       Op("Log", {Op(Trait::kSum, {kX, Splat(kY, 1)})}), UseLog1p},
      {"UseExpm1", kFastMath, "`Exp(x) - 1` is `Expm1(x)`.",
       Op("Sub", {Op("Exp", {kX}).As(kInner), Splat(kY, 1)}), UseExpm1},
      {"UseLogSoftmax", kFastMath, "`Log(Softmax(x))` is `LogSoftmax(x)`.",
       Op("Log", {Op("Softmax", {kX}).As(kInner)}), UseLogSoftmax},
      {"UseSoftmax", kRounding, "A softmax that is spelt out, with its maximum, becomes one op.",
       DecomposedSoftmax(), UseSoftmax},
      {"UseLeakyRelu", kExact, "`Maximum(x, alpha * x)` is `LeakyRelu(x)`, in either order.",
       Op("Maximum"), UseLeakyRelu},
  };
}

}  // namespace graphopt
