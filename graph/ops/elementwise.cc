// Ops that compute each result element from the inputs' elements in its place.

#include <functional>
#include <optional>
#include <utility>

#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status UnaryShape(ShapeContext& ctx) { return ctx.SetShape(ctx.shape(0)); }

absl::Status BroadcastShape(ShapeContext& ctx) {
  Shape result = ctx.shape(0);
  for (int i = 1; i < ctx.num_inputs(); ++i) {
    std::optional<Shape> both = Broadcast(result, ctx.shape(i));
    if (!both) return Invalid("shapes ", result, " and ", ctx.shape(i), " do not broadcast");
    result = *std::move(both);
  }
  return ctx.SetShape(std::move(result));
}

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
  RETURN_IF_ERROR(UnaryShape(ctx));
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

// The one shape of all inputs from `first` on.
absl::StatusOr<Shape> CommonShape(const ShapeContext& ctx, int first) {
  Shape result = ctx.shape(first);
  for (int i = first + 1; i < ctx.num_inputs(); ++i) {
    std::optional<Shape> both = Unify(result, ctx.shape(i));
    if (!both) return Invalid("shapes ", result, " and ", ctx.shape(i), " must be equal");
    result = *std::move(both);
  }
  return result;
}

absl::Status EqualShapes(ShapeContext& ctx) {
  if (ctx.num_inputs() == 0) return Invalid("it needs at least one input");
  ASSIGN_OR_RETURN(Shape shape, CommonShape(ctx, 0));
  return ctx.SetShape(std::move(shape));
}

absl::Status ClipByValueShape(ShapeContext& ctx) {
  for (const int bound : {1, 2}) {
    if (ctx.shape(bound).rank() > 0 && !Unify(ctx.shape(0), ctx.shape(bound))) {
      return Invalid(ctx.op().InputName(ctx.attrs(), bound), " must be a scalar or have shape ",
                     ctx.shape(0), ", but has shape ", ctx.shape(bound));
    }
  }
  return UnaryShape(ctx);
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
  add(UnaryShape, Trait::kInvolution, {"LogicalNot"});
  add(UnaryShape, Trait::kInvolution | Trait::kDecreasing, {"Neg", "Invert"});
  add(UnaryShape, Trait::kIdempotent, {"Abs"});
  add(UnaryShape, Trait::kIdempotent | Trait::kIncreasing,
      {"Sign", "Floor", "Ceil", "Round", "Rint", "Relu", "Relu6"});
  add(UnaryShape, Trait::kIncreasing | Trait::kNeedsFloat, {"Exp", "Expm1", "Log", "Log1p"});
  add(UnaryShape, Trait::kIncreasing,
      {"Sqrt", "Tanh", "Sigmoid", "Erf", "Asin", "Atan", "Sinh", "Asinh", "Acosh", "Atanh",
       "Softplus", "Softsign", "Elu", "Selu"});
  add(UnaryShape, Trait::kDecreasing, {"Rsqrt", "Erfc", "Acos"});
  add(UnaryShape, Trait::kNone,
      {"Square", "Reciprocal", "Inv", "Sin", "Cos", "Tan", "Cosh", "LeakyRelu", "IsNan", "IsInf",
       "IsFinite"});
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
      {"AddN", "ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad", "SoftplusGrad",
       "SoftsignGrad", "TanhGrad", "SigmoidGrad", "ReciprocalGrad", "InvGrad", "SqrtGrad",
       "RsqrtGrad"});
  add(ClipByValueShape, Trait::kNone, {"ClipByValue"});
  add(SelectShape, Trait::kNone, {"Select"});
  add(BiasAddShape, Trait::kNone, {"BiasAdd"});
  add(BiasAddV1Shape, Trait::kNone, {"BiasAddV1"});
  return specs;
}

}  // namespace graphopt
