// Gradients of elementwise ops, and of the ops that those gradients use.

#include <numbers>

#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {
namespace {

constexpr double kHalfRootOfPi = 0.5 / std::numbers::inv_sqrtpi;

// The gradient of the one input, from the op's derivative.
Terms Chain(const Backward& op, Term derivative) { return {op.dy() * derivative}; }

// The gradients of two inputs that were broadcast against each other.
Terms Both(const Backward& op, Term dx0, Term dx1) { return {op.SumTo(0, dx0), op.SumTo(1, dx1)}; }

Term Rsqrt(Term x) { return Op("Rsqrt", {x}); }
Term Exp(Term x) { return Op("Exp", {x}); }
Term Reciprocal(Term x) { return Op("Reciprocal", {x}); }
Term DivNoNan(Term x, Term y) { return Op("DivNoNan", {x, y}); }

// For ops that are constant between their jumps, or that stop gradients on purpose.
Terms ZeroGrad(const Backward& /*op*/) { return {}; }

// Casts, powers and logarithms.

Terms CastGrad(const Backward& op) { return {Cast(op.dy(), op.x().dtype())}; }
Terms NegGrad(const Backward& op) { return {-op.dy()}; }
Terms AbsGrad(const Backward& op) { return Chain(op, Op("Sign", {op.x()})); }
Terms SquareGrad(const Backward& op) { return Chain(op, 2 * op.x()); }
Terms ExpGrad(const Backward& op) { return Chain(op, op.y()); }
Terms Expm1Grad(const Backward& op) { return Chain(op, Exp(op.x())); }
Terms LogGrad(const Backward& op) { return Chain(op, Reciprocal(op.x())); }
Terms Log1pGrad(const Backward& op) { return Chain(op, Reciprocal(op.x() + 1)); }
Terms SqrtGrad(const Backward& op) { return {Op("SqrtGrad", {op.y(), op.dy()})}; }
Terms RsqrtGrad(const Backward& op) { return {Op("RsqrtGrad", {op.y(), op.dy()})}; }
Terms ReciprocalGrad(const Backward& op) { return {Op("ReciprocalGrad", {op.y(), op.dy()})}; }

// Trigonometry and special functions.

Terms SinGrad(const Backward& op) { return Chain(op, Op("Cos", {op.x()})); }
Terms CosGrad(const Backward& op) { return Chain(op, -Op("Sin", {op.x()})); }
Terms TanGrad(const Backward& op) { return Chain(op, Square(op.y()) + 1); }
Terms AsinGrad(const Backward& op) { return Chain(op, Rsqrt(1 - Square(op.x()))); }
Terms AcosGrad(const Backward& op) { return Chain(op, -Rsqrt(1 - Square(op.x()))); }
Terms AtanGrad(const Backward& op) { return Chain(op, Reciprocal(Square(op.x()) + 1)); }
Terms SinhGrad(const Backward& op) { return Chain(op, Op("Cosh", {op.x()})); }
Terms CoshGrad(const Backward& op) { return Chain(op, Op("Sinh", {op.x()})); }
Terms TanhGrad(const Backward& op) { return {Op("TanhGrad", {op.y(), op.dy()})}; }
Terms AsinhGrad(const Backward& op) { return Chain(op, Reciprocal(Op("Cosh", {op.y()}))); }
Terms AcoshGrad(const Backward& op) { return Chain(op, Reciprocal(Op("Sinh", {op.y()}))); }
Terms AtanhGrad(const Backward& op) { return Chain(op, Reciprocal(1 - Square(op.x()))); }

Terms ErfGrad(const Backward& op) { return Chain(op, (1 / kHalfRootOfPi) * Exp(-Square(op.x()))); }
Terms ErfcGrad(const Backward& op) { return {-ErfGrad(op)[0]}; }

Term Log(Term x) { return Op("Log", {x}); }
Term Lgamma(Term x) { return Op("Lgamma", {x}); }
// `slope`, but `limit` where x is `point` and the formula would divide zero by zero.
Term WithLimit(Term slope, Term x, double point, double limit) {
  return Op("SelectV2", {Op("Equal", {x, Number(point, x)}), Number(limit, x), slope});
}

Terms ErfinvGrad(const Backward& op) { return Chain(op, kHalfRootOfPi * Exp(Square(op.y()))); }
Terms NdtriGrad(const Backward& op) {
  return Chain(op, (2 * std::numbers::sqrt2 * kHalfRootOfPi) * Exp(0.5 * Square(op.y())));
}

Terms LgammaGrad(const Backward& op) { return Chain(op, Op("Digamma", {op.x()})); }
Terms DigammaGrad(const Backward& op) {
  return Chain(op, Op("Polygamma", {Number(1, op.x()), op.x()}));
}

// As in TensorFlow, these three have a gradient for their last input only.
Terms PolygammaGrad(const Backward& op) {
  return {{}, op.SumTo(1, op.dy() * Op("Polygamma", {op.x(0) + 1, op.x(1)}))};
}

Terms ZetaGrad(const Backward& op) {
  return {{}, op.SumTo(1, op.dy() * -op.x(0) * Op("Zeta", {op.x(0) + 1, op.x(1)}))};
}

Terms BetaincGrad(const Backward& op) {
  const Term a = op.x(0);
  const Term b = op.x(1);
  const Term x = op.x(2);
  const Term log_beta = Lgamma(a) + Lgamma(b) - Lgamma(a + b);
  const Term density = Exp(Op("Xlogy", {a - 1, x}) + Op("Xlog1py", {b - 1, -x}) - log_beta);
  return {{}, {}, op.SumTo(2, op.dy() * density)};
}

Terms OfIncompleteGamma(const Backward& op, Term dy) {
  const Term density = Exp(Op("Xlogy", {op.x(0) - 1, op.x(1)}) - op.x(1) - Lgamma(op.x(0)));
  return Both(op, dy * Op("IgammaGradA", op.xs()), dy * density);
}

Terms IgammaGrad(const Backward& op) { return OfIncompleteGamma(op, op.dy()); }
Terms IgammacGrad(const Backward& op) { return OfIncompleteGamma(op, -op.dy()); }

Terms DawsnGrad(const Backward& op) { return Chain(op, 1 - 2 * op.x() * op.y()); }
Terms ExpintGrad(const Backward& op) { return Chain(op, Exp(op.x()) / op.x()); }
Term FresnelAngle(Term x) { return (std::numbers::pi / 2) * Square(x); }
Terms FresnelCosGrad(const Backward& op) { return Chain(op, Op("Cos", {FresnelAngle(op.x())})); }
Terms FresnelSinGrad(const Backward& op) { return Chain(op, Op("Sin", {FresnelAngle(op.x())})); }
Terms SpenceGrad(const Backward& op) {
  return Chain(op, WithLimit(Log(op.x()) / (1 - op.x()), op.x(), 1, -1));
}

// Bessel functions. Those that end in "e" are scaled by exp(-|x|) if I, and by exp(x) if K.

Term OfX(std::string_view function, const Backward& op) { return Op(function, {op.x()}); }
// For a function of order 1, from the one of order 0.
Term OrderOneSlope(const Backward& op, Term order_zero) { return order_zero - op.y() / op.x(); }
Term RegularSlope(const Backward& op, std::string_view order_zero) {
  return WithLimit(OrderOneSlope(op, OfX(order_zero, op)), op.x(), 0, 0.5);
}

Terms BesselI0Grad(const Backward& op) { return Chain(op, OfX("BesselI1", op)); }
Terms BesselJ0Grad(const Backward& op) { return Chain(op, -OfX("BesselJ1", op)); }
Terms BesselK0Grad(const Backward& op) { return Chain(op, -OfX("BesselK1", op)); }
Terms BesselY0Grad(const Backward& op) { return Chain(op, -OfX("BesselY1", op)); }
Terms BesselI1Grad(const Backward& op) { return Chain(op, RegularSlope(op, "BesselI0")); }
Terms BesselJ1Grad(const Backward& op) { return Chain(op, RegularSlope(op, "BesselJ0")); }
Terms BesselK1Grad(const Backward& op) {
  return Chain(op, OrderOneSlope(op, -OfX("BesselK0", op)));
}
Terms BesselY1Grad(const Backward& op) { return Chain(op, OrderOneSlope(op, OfX("BesselY0", op))); }
Terms BesselK0eGrad(const Backward& op) { return Chain(op, op.y() - OfX("BesselK1e", op)); }
Terms BesselK1eGrad(const Backward& op) {
  return Chain(op, op.y() + OrderOneSlope(op, -OfX("BesselK0e", op)));
}
Terms BesselI0eGrad(const Backward& op) {
  return Chain(op, OfX("BesselI1e", op) - OfX("Sign", op) * op.y());
}
Terms BesselI1eGrad(const Backward& op) {
  return Chain(op, RegularSlope(op, "BesselI0e") - OfX("Sign", op) * op.y());
}

// Activations.

Terms SigmoidGrad(const Backward& op) { return {Op("SigmoidGrad", {op.y(), op.dy()})}; }
Terms ReluGrad(const Backward& op) { return {Op("ReluGrad", {op.dy(), op.y()})}; }
Terms Relu6Grad(const Backward& op) { return {Op("Relu6Grad", {op.dy(), op.y()})}; }
Terms LeakyReluGrad(const Backward& op) { return {op.Like("LeakyReluGrad", {op.dy(), op.x()})}; }
Terms EluGrad(const Backward& op) { return {Op("EluGrad", {op.dy(), op.y()})}; }
Terms SeluGrad(const Backward& op) { return {Op("SeluGrad", {op.dy(), op.y()})}; }
Terms SoftplusGrad(const Backward& op) { return Chain(op, Op("Sigmoid", {op.x()})); }
Terms SoftsignGrad(const Backward& op) { return {Op("SoftsignGrad", {op.dy(), op.x()})}; }

// Gradient ops of the form (y, g), whose result is g times a function of y.

Terms OfResultGradient(const Backward& op, Term slope_of_function) {
  return {op.dy() * slope_of_function * op.x(1), Op(op.node().op().name, {op.x(), op.dy()})};
}

Terms TanhGradGrad(const Backward& op) { return OfResultGradient(op, -2 * op.x()); }
Terms SigmoidGradGrad(const Backward& op) { return OfResultGradient(op, 1 - 2 * op.x()); }
Terms ReciprocalGradGrad(const Backward& op) { return OfResultGradient(op, -2 * op.x()); }
Terms RsqrtGradGrad(const Backward& op) { return OfResultGradient(op, -1.5 * Square(op.x())); }

Terms SqrtGradGrad(const Backward& op) {
  return OfResultGradient(op, -0.5 * Reciprocal(Square(op.x())));
}

// Gradient ops of the form (g, x), whose result is g times a function of x.

Term Reapply(const Backward& op) { return op.Like(op.node().op().name, {op.dy(), op.x(1)}); }

Terms ReluGradGrad(const Backward& op) { return {Reapply(op)}; }

Terms EluGradGrad(const Backward& op) {
  return {Reapply(op), Where(Op("Less", {op.x(1), Number(0, op.x(1))}), op.dy() * op.x())};
}

Terms SoftplusGradGrad(const Backward& op) {
  return {Reapply(op), Op("SigmoidGrad", {Op("Sigmoid", {op.x(1)}), op.dy() * op.x()})};
}

Terms SoftsignGradGrad(const Backward& op) {
  const Term x = op.x(1);
  return {Reapply(op), -2 * op.dy() * op.y() * Op("Sign", {x}) / (Op("Abs", {x}) + 1)};
}

// Ops of several operands.

Terms AddNGrad(const Backward& op) { return {Terms(op.node().num_inputs(), op.dy())}; }
Terms AddGrad(const Backward& op) { return Both(op, op.dy(), op.dy()); }
Terms SubGrad(const Backward& op) { return {op.SumTo(0, op.dy()), -op.SumTo(1, op.dy())}; }

Terms NextAfterGrad(const Backward& op) { return {op.SumTo(0, op.dy())}; }

Terms CrossGrad(const Backward& op) {
  return {Op("Cross", {op.x(1), op.dy()}), Op("Cross", {op.dy(), op.x(0)})};
}

Terms MulGrad(const Backward& op) { return Both(op, op.dy() * op.x(1), op.dy() * op.x(0)); }

Terms MulNoNanGrad(const Backward& op) {
  return Both(op, Op("MulNoNan", {op.dy(), op.x(1)}), Op("MulNoNan", {op.x(0), op.dy()}));
}

Terms DivGrad(const Backward& op) {
  return Both(op, op.dy() / op.x(1), op.dy() * (-op.y() / op.x(1)));
}

Terms DivNoNanGrad(const Backward& op) {
  return Both(op, DivNoNan(op.dy(), op.x(1)), op.dy() * DivNoNan(-op.y(), op.x(1)));
}

Terms FloorModGrad(const Backward& op) {
  return Both(op, op.dy(), op.dy() * -Op("FloorDiv", {op.x(0), op.x(1)}));
}

Terms PowGrad(const Backward& op) {
  const Term base = op.x(0);
  const Term exponent = op.x(1);
  // Where the base has no logarithm, the exponent's gradient is taken to be zero.
  const Term has_log = Op("Greater", {base, Number(0, base)});
  const Term log = Op("Log", {Op("SelectV2", {has_log, base, Number(1, base)})});
  return Both(op, op.dy() * exponent * Op("Pow", {base, exponent - 1}), op.dy() * op.y() * log);
}

Terms SquaredDifferenceGrad(const Backward& op) {
  const Term dx = 2 * op.dy() * (op.x(0) - op.x(1));
  return {op.SumTo(0, dx), -op.SumTo(1, dx)};
}

Terms Atan2Grad(const Backward& op) {
  const Term scaled = op.dy() / (Square(op.x(0)) + Square(op.x(1)));
  return Both(op, scaled * op.x(1), scaled * -op.x(0));
}

// For ops that are x * f(y), but zero where x is. `slope` is their derivative by y.
Terms OfGuardedProduct(const Backward& op, Term slope) {
  const Term nonzero = Cast(Op("NotEqual", {op.x(), Number(0, op.x())}), op.x().dtype());
  return Both(op, op.dy() * Op(op.node().op().name, {nonzero, op.x(1)}), op.dy() * slope);
}

Terms XlogyGrad(const Backward& op) { return OfGuardedProduct(op, Op("Xdivy", op.xs())); }

Terms Xlog1pyGrad(const Backward& op) {
  return OfGuardedProduct(op, Op("Xdivy", {op.x(0), op.x(1) + 1}));
}

Terms XdivyGrad(const Backward& op) {
  return OfGuardedProduct(op, Op("Xdivy", {-op.x(0), Square(op.x(1))}));
}

// Choices. A tie goes to the first operand.

Term WhereNot(Term condition, Term x) { return Op("SelectV2", {condition, Number(0, x), x}); }

Terms Choose(const Backward& op, std::string_view comparison) {
  const Term first = Op(comparison, op.xs());
  return Both(op, Where(first, op.dy()), WhereNot(first, op.dy()));
}

Terms MaximumGrad(const Backward& op) { return Choose(op, "GreaterEqual"); }
Terms MinimumGrad(const Backward& op) { return Choose(op, "LessEqual"); }

Terms SelectGrad(const Backward& op) {
  const Term zeros = Op("ZerosLike", {op.dy()});
  return {{}, Op("Select", {op.x(), op.dy(), zeros}), Op("Select", {op.x(), zeros, op.dy()})};
}

Terms SelectV2Grad(const Backward& op) {
  return {{}, op.SumTo(1, Where(op.x(), op.dy())), op.SumTo(2, WhereNot(op.x(), op.dy()))};
}

Terms ClipByValueGrad(const Backward& op) {
  const Term below = Op("Less", {op.x(), op.x(1)});
  const Term above = Op("Greater", {op.x(), op.x(2)});
  return {WhereNot(Op("LogicalOr", {below, above}), op.dy()), op.SumTo(1, Where(below, op.dy())),
          op.SumTo(2, Where(above, op.dy()))};
}

}  // namespace

GradientRules ElementwiseGradients() {
  // clang-format off
  return {
      {"Ceil", ZeroGrad}, {"Floor", ZeroGrad}, {"FloorDiv", ZeroGrad}, {"OnesLike", ZeroGrad},
      {"Rint", ZeroGrad}, {"Round", ZeroGrad}, {"StopGradient", ZeroGrad}, {"ZerosLike", ZeroGrad},

      {"Abs", AbsGrad}, {"Cast", CastGrad}, {"Exp", ExpGrad}, {"Expm1", Expm1Grad},
      {"Inv", ReciprocalGrad}, {"Log", LogGrad}, {"Log1p", Log1pGrad}, {"Neg", NegGrad},
      {"Reciprocal", ReciprocalGrad}, {"Rsqrt", RsqrtGrad}, {"Sign", ZeroGrad}, {"Sqrt", SqrtGrad},
      {"Square", SquareGrad},

      {"Acos", AcosGrad}, {"Acosh", AcoshGrad}, {"Asin", AsinGrad}, {"Asinh", AsinhGrad},
      {"Atan", AtanGrad}, {"Atanh", AtanhGrad}, {"Cos", CosGrad}, {"Cosh", CoshGrad},
      {"Erf", ErfGrad}, {"Erfc", ErfcGrad}, {"Sin", SinGrad}, {"Sinh", SinhGrad},
      {"Tan", TanGrad}, {"Tanh", TanhGrad},

      {"BesselI0", BesselI0Grad}, {"BesselI0e", BesselI0eGrad}, {"BesselI1", BesselI1Grad},
      {"BesselI1e", BesselI1eGrad}, {"BesselJ0", BesselJ0Grad}, {"BesselJ1", BesselJ1Grad},
      {"BesselK0", BesselK0Grad}, {"BesselK0e", BesselK0eGrad}, {"BesselK1", BesselK1Grad},
      {"BesselK1e", BesselK1eGrad}, {"BesselY0", BesselY0Grad}, {"BesselY1", BesselY1Grad},
      {"Betainc", BetaincGrad}, {"Dawsn", DawsnGrad}, {"Digamma", DigammaGrad},
      {"Erfinv", ErfinvGrad}, {"Expint", ExpintGrad}, {"FresnelCos", FresnelCosGrad},
      {"FresnelSin", FresnelSinGrad}, {"Igamma", IgammaGrad}, {"Igammac", IgammacGrad},
      {"Lgamma", LgammaGrad}, {"Ndtri", NdtriGrad}, {"Polygamma", PolygammaGrad},
      {"Spence", SpenceGrad}, {"Zeta", ZetaGrad},

      {"Elu", EluGrad}, {"LeakyRelu", LeakyReluGrad}, {"Relu", ReluGrad}, {"Relu6", Relu6Grad},
      {"Selu", SeluGrad}, {"Sigmoid", SigmoidGrad}, {"Softplus", SoftplusGrad},
      {"Softsign", SoftsignGrad},

      {"EluGrad", EluGradGrad}, {"InvGrad", ReciprocalGradGrad}, {"LeakyReluGrad", ReluGradGrad},
      {"ReciprocalGrad", ReciprocalGradGrad}, {"Relu6Grad", ReluGradGrad},
      {"ReluGrad", ReluGradGrad}, {"RsqrtGrad", RsqrtGradGrad}, {"SeluGrad", EluGradGrad},
      {"SigmoidGrad", SigmoidGradGrad}, {"SoftplusGrad", SoftplusGradGrad},
      {"SoftsignGrad", SoftsignGradGrad}, {"SqrtGrad", SqrtGradGrad}, {"TanhGrad", TanhGradGrad},

      {"Add", AddGrad}, {"AddN", AddNGrad}, {"AddV2", AddGrad}, {"Atan2", Atan2Grad},
      {"Div", DivGrad}, {"DivNoNan", DivNoNanGrad}, {"FloorMod", FloorModGrad}, {"Mul", MulGrad},
      {"MulNoNan", MulNoNanGrad}, {"Pow", PowGrad}, {"RealDiv", DivGrad},
      {"SquaredDifference", SquaredDifferenceGrad}, {"Sub", SubGrad}, {"Xdivy", XdivyGrad},
      {"Xlog1py", Xlog1pyGrad}, {"Xlogy", XlogyGrad}, {"AccumulateNV2", AddNGrad},
      {"Cross", CrossGrad}, {"NextAfter", NextAfterGrad},

      {"ClipByValue", ClipByValueGrad}, {"Maximum", MaximumGrad}, {"Minimum", MinimumGrad},
      {"Select", SelectGrad}, {"SelectV2", SelectV2Grad},
  };
  // clang-format on
}

}  // namespace graphopt::autodiff
