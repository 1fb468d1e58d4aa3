// Arithmetic, logic and casts.

#include <algorithm>
#include <string>

#include "tests/random_graphs/builder.h"

namespace graphopt::random_graphs {
namespace {

const char* AnyUnary(Builder& b) {
  return b.OneOf({"Neg",     "Abs",  "Square", "Floor", "Ceil",       "Round",    "Rint",
                  "Sign",    "Relu", "Relu6",  "Exp",   "Log",        "Sqrt",     "Rsqrt",
                  "Sigmoid", "Tanh", "Erf",    "Elu",   "Reciprocal", "Softplus", "IsNan"});
}

Term Cast(Builder& b, const Term& x, DType dtype) {
  return b.Op("Cast", {x}, absl::StrCat("DstT=", dtype));
}

MOTIF(Unary, 3) { b.Op(AnyUnary(b), {b.Any(Kind::kNumber)}); }

MOTIF(Binary, 4) {
  const Term x = b.Any(Kind::kNumber);
  b.Either({"AddV2", "AddV2", "Sub", "Mul", "Mul", "RealDiv", "Div", "FloorDiv", "FloorMod",
            "Maximum", "Minimum", "Pow", "SquaredDifference", "Less", "Equal"},
           x, b.Beside(x));
}

MOTIF(Identities, 3) {
  const Term x = b.Any();
  if (b.Percent(25)) {
    b.Op("IdentityN", {x, b.Any()});
  } else if (b.Percent(25)) {
    b.Op("PlaceholderWithDefault", {x}, "shape=[*]");
  } else {
    b.Op({"Identity", "Snapshot", "StopGradient", "PreventGradient"}, {x});
  }
}

MOTIF(Duplicates, 2) {
  const Term x = b.Any(Kind::kNumber);
  const Term y = b.Beside(x);
  const char* op = b.OneOf({"AddV2", "Mul", "Sub", "Maximum", "Minimum", "Equal"});
  b.Op("Pack", {b.Op(op, {x, y}), b.Either({op}, x, y)});
}

// What fails on values, and so looks harmless to shape rules.
MOTIF(Failure, 4) {
  b.AllowFailure();
  const Dims dims = RandomDims(b, b.Between(1, 2));
  if (b.Coin()) {
    b.Op({"FloorDiv", "Div", "FloorMod", "Pow"},
         {b.Input(DType::kInt32, dims), b.Input(DType::kInt32, dims, Flavor::kWhole)});
  } else if (b.Coin()) {
    b.Op("CheckNumerics", {b.Input(DType::kFloat, dims, Flavor::kWild)}, "message=checked");
  } else {
    b.Op("Gather", {b.Input(DType::kFloat, dims), b.Input(Filled(DType::kInt32, {dims[0]}, 20))});
  }
}

MOTIF(ProductWithOnes, 1) {
  const Term x = b.Op("ExpandDims", {b.Any(Kind::kNumber), b.Int(-1)});
  b.Either({"Mul"}, x, b.Const(Filled(x.dtype, {b.Between(2, 3)}, 1)));
}

MOTIF(DivisionByOne, 1) {
  const Term x = b.Any(Kind::kInteger);
  b.Op({"FloorDiv", "TruncateDiv", "Div"}, {x, b.Splat(x, 1)});
}

MOTIF(TreeOfFactors, 2) {
  const Term x = b.Any(b.Coin() ? Kind::kInteger : Kind::kNumber);
  const Term left = b.Either({"Mul"}, x, b.Const(x.dtype, {}));
  b.Op("Mul", {left, b.Either({"Mul"}, b.Beside(x), b.Const(x.dtype, {}))});
}

MOTIF(NeutralElement, 5) {
  const Term x = b.Any(Kind::kNumber);
  if (b.Coin()) {
    b.Either({"Mul", "Mul", "Div", "RealDiv", "FloorDiv", "TruncateDiv"}, x,
             b.Splat(x, b.OneOf({1.0, 1.0, 1.0, -1.0, 0.0, -0.0})));
  } else {
    b.Either({"Add", "AddV2", "Sub", "Sub"}, x, b.Splat(x, b.OneOf({0.0, -0.0})));
  }
}

MOTIF(ZeroBias, 1) {
  const Term x = b.Any(Kind::kNumber, 2);
  const bool first = b.Percent(30);
  const Dims dims = {x.dims()[first ? 1 : x.rank() - 1] + (b.Percent(10) ? 1 : 0)};
  b.Op("BiasAdd", {x, b.Const(Filled(x.dtype, dims, 0))}, first ? "data_format=NCHW" : "");
}

MOTIF(WithItself, 1) {
  const Term x = b.Any(Kind::kNumber);
  b.Op({"Sub", "Mul", "RealDiv", "AddV2", "Equal", "Maximum"}, {x, x});
}

MOTIF(Logic, 2) {
  const Term x = b.Any(Kind::kBool);
  b.Either({"LogicalAnd", "LogicalOr"}, x, b.Splat(x, b.Between(0, 1)));
}

MOTIF(NegatedComparison, 2) {
  const Term x = b.Any(Kind::kNumber);
  b.Op("LogicalNot", {b.Op({"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"},
                           {x, b.Beside(x)})});
}

MOTIF(Selection, 2) {
  const Term x = b.Any();
  const bool broadcasts = b.Coin();
  const Term y = b.Percent(25) ? x : broadcasts ? b.Beside(x) : b.Like(x);
  const Dims rows(x.dims().begin(), x.dims().begin() + std::min(x.rank(), 1));
  const Dims dims = broadcasts ? b.BroadcastingDims(x.dims()) : b.OneOf({Dims(), rows, x.dims()});
  Term choice =
      b.Coin() ? b.Const(Filled(DType::kBool, dims, b.Between(0, 1))) : b.Input(DType::kBool, dims);
  if (b.Coin()) choice = b.Op("LogicalNot", {choice});
  b.Op(broadcasts ? "SelectV2" : "Select", {choice, x, y});
}

MOTIF(RepeatedUnary, 3) {
  const Term x = b.Any();
  const char* op = x.dtype == DType::kBool ? "LogicalNot"
                   : IsInteger(x.dtype)    ? b.OneOf({"Invert", "Neg", "Abs", "Sign", "Relu"})
                                           : AnyUnary(b);
  b.Op(op, {b.Op(op, {x})});
}

MOTIF(Negations, 3) {
  const Term x = b.Any(Kind::kNumber);
  const Term negated = b.Op({"Neg", "Neg", "Neg", "Abs"}, {x});
  if (b.Percent(20)) {
    b.Op({"Square", "Abs"}, {negated});
    return;
  }
  const Term y = b.Beside(x);
  b.Either({"AddV2", "Sub", "Mul", "RealDiv", "Div"}, b.Coin() ? y : b.Op("Neg", {y}), negated);
}

MOTIF(Casts, 3) {
  const Term x = b.Any();
  const Term middle = Cast(b, x, b.AnyDType(b.OneOf({Kind::kReal, Kind::kFloat, Kind::kInteger})));
  Cast(b, b.Percent(40) ? Cast(b, middle, b.OneOf({DType::kDouble, DType::kInt64})) : middle,
       b.Coin() ? x.dtype : b.AnyDType(Kind::kReal));
}

// Between integers only, as the bits of a NaN are not kept.
MOTIF(Bitcasts, 1) {
  Term x = b.Any(Kind::kInteger);
  x = b.Op("Bitcast", {x}, b.OneOf({"type=u32", "type=u32", "type=i8"}));
  b.Op("Bitcast", {x}, b.OneOf({"type=i32", "type=u8", "type=i16"}));
}

MOTIF(CastAndPermutation, 2) {
  Term x = b.Any(Kind::kReal, 1);
  const bool casts_first = b.Coin();
  if (casts_first) x = Cast(b, x, b.AnyDType(Kind::kReal));
  x = b.Coin() ? b.Op("Transpose", {x, b.Ints(b.Permutation(x.rank()))})
               : b.Op("ReverseV2", {x, b.Ints({0})});
  if (!casts_first) Cast(b, x, b.OneOf({DType::kHalf, DType::kInt8, DType::kFloat}));
}

MOTIF(Conjugation, 2) {
  Term x = b.Percent(25) ? b.Any() : b.Input(DType::kComplex64, RandomDims(b, 3));
  if (IsComplex(x.dtype) && b.Coin()) x = b.Op("Conj", {x});
  x = b.Op({"Transpose", "ConjugateTranspose"}, {x, b.Ints(b.Permutation(x.rank()))});
  if (IsComplex(x.dtype) && b.Coin()) b.Op("Conj", {x});
}

MOTIF(Power, 2) {
  const Term x = b.Any(Kind::kNumber);
  b.Op("Pow", {x, b.Splat(x, b.OneOf({0.0, 1.0, 2.0, 3.0, -1.0, 0.5, -0.5, 4.0}))});
}

MOTIF(SquareOfDifference, 1) {
  const Term x = b.Any(Kind::kNumber);
  b.Op("Square", {b.Op("Sub", {x, b.Beside(x)})});
}

MOTIF(Quotient, 2) {
  const Term x = b.Any(Kind::kNumber);
  b.Op({"Div", "RealDiv"}, {x, b.Splat(x, b.OneOf({2.0, -4.0, 0.5, 3.0, 10.0}))});
}

MOTIF(LeakyMaximum, 1) {
  const Term x = b.Any(Kind::kFloat);
  b.Either({"Maximum"}, x, b.Either({"Mul"}, x, b.Splat(x, b.OneOf({0.25, 0.2, 1.0, 0.0, 2.0}))));
}

// Without fast math these are near misses, which must keep their bits.
MOTIF(SpeltOutFunction, 5) {
  const bool is_benign = b.draft().test.fast_math;
  const Term x =
      is_benign ? b.Input(DType::kFloat, RandomDims(b, 2), Flavor::kPositive) : b.Any(Kind::kFloat);
  if (is_benign) b.AllowRounding();
  const int form = b.Between(0, 4);
  if (form == 0) b.Op("Log", {b.Either({"AddV2"}, x, b.Splat(x, 1))});
  if (form == 1) b.Op("Sub", {b.Op("Exp", {x}), b.Splat(x, 1)});
  if (form == 2) b.Op("RealDiv", {b.Splat(x, b.Between(0, 2)), b.Coin() ? x : b.Op("Sqrt", {x})});
  if (form == 3) b.Op("Reciprocal", {b.Op({"Reciprocal", "Inv"}, {x})});
  if (form == 4) b.Op("Pow", {x, b.Splat(x, b.OneOf({0.5, -0.5}))});
}

MOTIF(ManyTerms, 3) {
  const Term x = b.Percent(30) ? b.Tame({}) : b.Any(Kind::kNumber);
  Terms terms = {x};

  for (int i = b.Between(0, 3); i > 0; --i) {
    terms.push_back(b.Coin() ? b.Like(x) : b.Const(x.dtype, x.dims(), Flavor::kWhole));
  }
  const Term sum = b.Op("AddN", terms);
  if (b.Coin()) b.Either({"Add", "AddV2", "AddN"}, sum, b.Like(x));
}

MOTIF(RepeatedTerm, 1) {
  const Term x = b.Any(b.Percent(70) ? Kind::kInteger : Kind::kNumber);
  b.Op("AddN", Terms(b.Between(2, 4), x));
}

MOTIF(TreeOfSums, 1) {
  const Term x = b.Any(b.Percent(70) ? Kind::kInteger : Kind::kNumber);
  const Term y = b.Op({"Abs", "Square"}, {x});
  b.Either({"AddV2", "AddN"}, b.Op({"Add", "AddN"}, {x, y}), b.Coin() ? y : b.Like(x));
}

MOTIF(CommonFactor, 2) {
  const Term x = b.Any(Kind::kNumber);
  const Term common = b.Beside(x);
  const char* op = b.OneOf({"Mul", "Mul", "Mul", "RealDiv"});
  b.Op({"AddV2", "Sub", "AddN"}, {b.Either({op}, x, common), b.Either({op}, b.Like(x), common)});
}

MOTIF(Regrouping, 3) {
  Term x = b.Any(Kind::kNumber);
  const bool multiplies = b.Percent(40);
  for (int i = 0; i < 2; ++i) {
    const Dims dims = b.BroadcastingDims(x.dims());
    const Term y = b.Percent(70) ? b.Const(x.dtype, dims) : b.Input(x.dtype, dims);
    x = b.Either({multiplies ? "Mul" : b.OneOf({"AddV2", "AddV2", "Sub"})}, x, y);
  }
}

Term SpeltOutBroadcast(Builder& b, const Term& x) {
  const int form = b.Between(0, 3);
  if (form == 0) return b.Op({"ZerosLike", "OnesLike"}, {b.Coin() ? x : b.Beside(x)});
  const Term shape = b.Coin() ? b.Op("Shape", {x}) : b.Ints(x.dims());
  if (form == 1) return b.Op("Fill", {shape, b.Input(x.dtype, {})});
  if (form == 2) return b.Op("BroadcastTo", {b.Beside(x), shape});
  Dims small = x.dims();
  Dims multiples(x.rank(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (b.Coin()) std::swap(small[axis], multiples[axis]);
  }
  return b.Op("Tile", {b.Input(x.dtype, small), b.Ints(multiples)});
}

MOTIF(ExplicitBroadcast, 3) {
  const Term x = b.Any(Kind::kNumber);
  b.Either({"AddV2", "Mul", "Sub", "RealDiv", "Maximum", "Less"}, x, SpeltOutBroadcast(b, x));
}

MOTIF(LargeUniformConstant, 1) {
  const Term x = b.Input(b.AnyDType(Kind::kNumber), b.OneOf({Dims{4, 17}, Dims{1, 17}}));
  b.Either({"AddV2", "Mul", "Sub", "Div"}, x, b.Const(Filled(x.dtype, {4, 17}, b.Between(0, 3))));
}

}  // namespace
}  // namespace graphopt::random_graphs
