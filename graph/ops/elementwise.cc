// Ops that compute each result element from the inputs' elements in its place.

#include <functional>
#include <optional>
#include <utility>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Also follows arithmetic on sizes.
template <typename Combine>
absl::Status ArithmeticShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(BroadcastShape(ctx));
  const std::optional<DimVector> x = ctx.ElementsToFollow(0);
  const std::optional<DimVector> y = ctx.ElementsToFollow(1);
  if (!x || !y) return absl::OkStatus();
  DimVector elements(x->size() == 1 ? y->size() : x->size());
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = Combine()((*x)[i % x->size()], (*y)[i % y->size()]);
  }
  ctx.SetElements(0, std::move(elements));
  return absl::OkStatus();
}

absl::Status EqualityShape(ShapeContext& ctx) {
  absl::Status status = BroadcastShape(ctx);
  if (status.ok() || ctx.attrs().Bool("incompatible_shape_error")) return status;
  return absl::UnimplementedError(absl::StrCat(
      status.message(), ", and graphopt needs them to even with incompatible_shape_error=false"));
}

absl::Status CastShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(UnchangedShape(ctx));
  std::optional<DimVector> elements = ctx.ElementsToFollow(0);
  if (!elements) return absl::OkStatus();
  if (SizeOf(ctx.output(0).dtype) < SizeOf(ctx.dtype(0))) {
    for (Dim& element : *elements) {
      if (!element.known()) element = Dim();  // It may wrap.
    }
  }
  ctx.SetElements(0, *std::move(elements));
  return absl::OkStatus();
}

absl::Status AccumulateShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(EqualShapes(ctx));
  const auto& declared = ctx.attrs().Get<Shape>("shape");
  const std::optional<Shape> both = Unify(ctx.output(0).shape, declared);
  if (!both) return Invalid("the inputs have shape ", ctx.output(0).shape, ", not ", declared);
  return ctx.SetShape(*both);
}

absl::Status ClipByValueShape(ShapeContext& ctx) {
  for (const int bound : {1, 2}) {
    if (ctx.shape(bound).rank() > 0 && !Unify(ctx.shape(0), ctx.shape(bound))) {
      return Invalid(ArgumentName(ctx, bound), " must be a scalar or have shape ", ctx.shape(0),
                     ", but has shape ", ctx.shape(bound));
    }
  }
  return UnchangedShape(ctx);
}

// The condition chooses the whole tensor, its rows or its elements.
absl::Status SelectShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(Shape shape, CommonShape(ctx, 1));
  const Shape& condition = ctx.shape(0);
  if (condition.rank() <= 0 || !shape.has_rank()) return ctx.SetShape(std::move(shape));
  Shape expected = condition;
  if (condition.rank() == 1 && shape.rank() > 1) {
    expected = shape;
    expected[0] = condition[0];
  }
  std::optional<Shape> both = Unify(shape, expected);
  if (!both) {
    return Invalid("condition must be a scalar, have one element for each row, or have shape ",
                   shape, ", but has shape ", condition);
  }
  return ctx.SetShape(*std::move(both));
}

absl::Status BiasShape(ShapeContext& ctx, int channel_axis) {
  ASSIGN_OR_RETURN(const Shape bias, ctx.ShapeOfRank(1, 1));
  Shape shape = ctx.shape(0);
  if (!shape.has_rank()) return absl::OkStatus();
  if (shape.rank() < 2) return Invalid("value must have rank 2 or more, but has shape ", shape);
  const std::optional<Dim> channels = Unify(shape[channel_axis], bias[0]);
  if (!channels) {
    return Invalid("value has ", shape[channel_axis], " channels but bias has ", bias[0]);
  }
  shape[channel_axis] = *channels;
  return ctx.SetShape(std::move(shape));
}

absl::Status BiasAddV1Shape(ShapeContext& ctx) { return BiasShape(ctx, -1); }

absl::Status BiasAddShape(ShapeContext& ctx) {
  const std::string& format = ctx.attrs().String("data_format");
  if (format != "NHWC" && format != "NCHW") {
    return Invalid("data_format must be NHWC or NCHW, but is \"", format, "\"");
  }
  return BiasShape(ctx, format == "NCHW" ? 1 : -1);
}

}  // namespace

OpSpecs ElementwiseOps() {
  OpSpecs specs;
  auto add = [&](ShapeRule rule, Trait traits, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      specs.push_back({name, rule, traits | Trait::kElementwise | Trait::kCompilable});
    }
  };
  add(UnchangedShape, Trait::kInvolution, {"LogicalNot"});
  add(UnchangedShape, Trait::kInvolution | Trait::kDecreasing, {"Neg", "Invert"});
  add(UnchangedShape, Trait::kIdempotent, {"Abs"});
  add(UnchangedShape, Trait::kIdempotent | Trait::kIncreasing,
      {"Sign", "Floor", "Ceil", "Round", "Rint", "Relu", "Relu6"});
  add(UnchangedShape, Trait::kIncreasing | Trait::kNeedsFloat, {"Exp", "Expm1", "Log", "Log1p"});
  add(UnchangedShape, Trait::kIncreasing,
      {"Sqrt", "Tanh", "Sigmoid", "Erf", "Asin", "Atan", "Sinh", "Asinh", "Acosh", "Atanh",
       "Softplus", "Softsign", "Elu", "Selu", "Erfinv", "Ndtri"});
  add(UnchangedShape, Trait::kDecreasing, {"Rsqrt", "Erfc", "Acos"});
  add(UnchangedShape, Trait::kNone,
      {"Square", "Reciprocal", "Inv", "Sin", "Cos", "Tan", "Cosh", "LeakyRelu", "IsNan", "IsInf",
       "IsFinite"});
  add(UnchangedShape, Trait::kNone,
      {"Lgamma",    "Digamma",    "BesselI0",   "BesselI0e", "BesselI1",
       "BesselI1e", "BesselJ0",   "BesselJ1",   "BesselK0",  "BesselK0e",
       "BesselK1",  "BesselK1e",  "BesselY0",   "BesselY1",  "Dawsn",
       "Expint",    "FresnelCos", "FresnelSin", "Spence",    "PopulationCount"});
  add(BroadcastShape, Trait::kNone,
      {"NextAfter", "Zeta", "Polygamma", "Igamma", "Igammac", "IgammaGradA", "RandomGammaGrad"});
  add(BroadcastShape, Trait::kNeedsFloat, {"Pow"});
  add(ArithmeticShape<std::plus<>>, Trait::kSum, {"Add", "AddV2"});
  add(ArithmeticShape<std::multiplies<>>, Trait::kNone, {"Mul"});
  add(BroadcastShape, Trait::kNone,
      {"Sub", "MulNoNan", "Div", "RealDiv", "DivNoNan", "FloorDiv", "FloorMod", "TruncateDiv",
       "TruncateMod", "Mod", "SquaredDifference", "Maximum", "Minimum", "Atan2", "Xlogy", "Xlog1py",
       "Xdivy"});
  add(BroadcastShape, Trait::kNone,
      {"Less", "LessEqual", "Greater", "GreaterEqual", "LogicalAnd", "LogicalOr", "BitwiseAnd",
       "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift", "SelectV2"});
  add(EqualityShape, Trait::kNone, {"Equal", "NotEqual"});
  add(CastShape, Trait::kNone, {"Cast"});
  add(EqualShapes, Trait::kNone,
      {"AddN", "ApproximateEqual", "ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad",
       "SoftplusGrad", "SoftsignGrad", "TanhGrad", "SigmoidGrad", "ReciprocalGrad", "InvGrad",
       "SqrtGrad", "RsqrtGrad"});
  add(AccumulateShape, Trait::kNone, {"AccumulateNV2"});
  add(ClipByValueShape, Trait::kNone, {"ClipByValue"});
  add(SelectShape, Trait::kNone, {"Select"});
  add(BiasAddShape, Trait::kNone, {"BiasAdd"});
  add(BiasAddV1Shape, Trait::kNone, {"BiasAddV1"});
  return specs;
}

}  // namespace graphopt
