// The gradients and the fused forms of layers. Their rules lean on those of the layers themselves.

#include <vector>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The shape of the first result of the op `layer` for inputs of these shapes.
absl::StatusOr<Shape> ResultOf(std::string_view layer, const AttrMap& attrs,
                               std::initializer_list<Shape> shapes) {
  const OpDef& op = *FindOp(layer);
  std::vector<ValueType> types;
  std::vector<const ValueType*> inputs;
  types.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    types.push_back({.shape = shape});
    inputs.push_back(&types.back());
  }
  std::vector<ValueType> outputs(op.outputs.size());
  ShapeContext ctx(op, attrs, inputs, outputs);
  RETURN_IF_ERROR(op.shape_rule(ctx));
  return outputs[0].shape;
}

// `input` is the result of a layer, or its gradient.
absl::Status CheckLikeResult(const ShapeContext& ctx, int input, const Shape& result) {
  if (Unify(ctx.shape(input), result)) return absl::OkStatus();
  return Invalid(ArgumentName(ctx, input), " must have the shape ", result,
                 " of the layer's result, but has ", ctx.shape(input));
}

// The shape of an image or a filter that `input` spells out.
absl::StatusOr<Shape> FourSizes(ShapeContext& ctx, int input) {
  RETURN_IF_ERROR(PerAxisArgument(ctx, input, 4).status());
  ASSIGN_OR_RETURN(Shape shape, ShapeArgument(ctx, input));
  return shape.has_rank() ? std::move(shape) : Shape::OfRank(4);
}

absl::Status CheckConvolution(const ShapeContext& ctx, const Shape& input, const Shape& filter) {
  const char* layer = ctx.op().name.starts_with("Conv2D") ? "Conv2D" : "DepthwiseConv2dNative";
  ASSIGN_OR_RETURN(const Shape result, ResultOf(layer, ctx.attrs(), {input, filter}));
  return CheckLikeResult(ctx, 2, result);
}

absl::Status BackpropInputShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape input, FourSizes(ctx, 0));
  RETURN_IF_ERROR(CheckConvolution(ctx, input, ctx.shape(1)));
  return ctx.SetShape(input);
}

// Here `input_sizes` may also be just the height and the width.
absl::Status TransposedConvolutionShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape sizes, ctx.ShapeOfRank(0, 1));
  if (!sizes[0].known()) return ctx.SetShape(Shape::OfRank(4));
  if (!sizes[0].Is(2)) return BackpropInputShape(ctx);
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(ctx.attrs()));
  ASSIGN_OR_RETURN(const Shape plane, ShapeArgument(ctx, 0));
  ASSIGN_OR_RETURN(const Shape filter, ctx.ShapeOfRank(1, 4));
  ASSIGN_OR_RETURN(const Shape gradient, ctx.ShapeOfRank(2, 4));
  DimVector dims = plane.has_rank() ? plane.dims() : DimVector(2);
  dims.insert(channels_first ? dims.begin() : dims.end(), filter[2]);
  dims.insert(dims.begin(), gradient[0]);
  const Shape input(std::move(dims));
  RETURN_IF_ERROR(CheckConvolution(ctx, input, filter));
  return ctx.SetShape(input);
}

absl::Status BackpropFilterShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape filter, FourSizes(ctx, 1));
  RETURN_IF_ERROR(CheckConvolution(ctx, ctx.shape(0), filter));
  return ctx.SetShape(filter);
}

absl::Status MaxPoolGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape input, ctx.ShapeOfRank(0, 4));
  ASSIGN_OR_RETURN(const Shape result, ResultOf("MaxPool", ctx.attrs(), {input}));
  for (const int i : {1, 2}) RETURN_IF_ERROR(CheckLikeResult(ctx, i, result));
  return ctx.SetShape(input);
}

absl::Status AvgPoolGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape input, FourSizes(ctx, 0));
  ASSIGN_OR_RETURN(const Shape result, ResultOf("AvgPool", ctx.attrs(), {input}));
  RETURN_IF_ERROR(CheckLikeResult(ctx, 1, result));
  return ctx.SetShape(input);
}

absl::Status BatchNormGradShape(ShapeContext& ctx) {
  const std::string& format = ctx.attrs().String("data_format");
  const Shape& scale = ctx.shape(2);
  // As a norm for inference does, the gradient always takes a mean and a variance.
  ASSIGN_OR_RETURN(const Shape x,
                   ResultOf("FusedBatchNorm", {{"data_format", format}, {"is_training", false}},
                            {ctx.shape(1), scale, scale, ctx.shape(3), ctx.shape(4)}));
  RETURN_IF_ERROR(CheckLikeResult(ctx, 0, x));
  for (const int i : {1, 2}) ctx.output(i).shape = Shape{x[static_cast<int>(format.find('C'))]};
  for (const int i : {3, 4}) ctx.output(i).shape = Shape{0};
  return ctx.SetShape(x);
}

// Which of the `fused_ops` can run is for the kernel to say.
absl::Status SetFusedShape(ShapeContext& ctx, std::string_view layer) {
  ASSIGN_OR_RETURN(const Shape result, ResultOf(layer, ctx.attrs(), {ctx.shape(0), ctx.shape(1)}));
  const std::vector<std::string>& steps = ctx.attrs().List("fused_ops").strings;
  if (steps.empty() || steps[0] != "BiasAdd") return ctx.SetShape(result);
  if (ctx.num_inputs() < 3) return Invalid("a fused BiasAdd needs a bias");
  const Dim channels = result[ctx.attrs().String("data_format") == "NCHW" ? 1 : -1];
  if (!Unify(ctx.shape(2).ElementCount(), channels)) {
    return Invalid("the result has ", channels, " channels but the bias has shape ", ctx.shape(2));
  }
  return ctx.SetShape(result);
}

absl::Status FusedMatMulShape(ShapeContext& ctx) { return SetFusedShape(ctx, "MatMul"); }

absl::Status FusedConvolutionShape(ShapeContext& ctx) {
  if (ctx.attrs().String("filter_format") != "HWIO") {
    return absl::UnimplementedError("filter_format must be HWIO");
  }
  return SetFusedShape(ctx, "Conv2D");
}

}  // namespace

OpSpecs LayerVariantOps() {
  return {
      {"Conv2DBackpropInput", TransposedConvolutionShape, Trait::kCompilable},
      {"Conv2DBackpropFilter", BackpropFilterShape, Trait::kCompilable},
      {"DepthwiseConv2dNativeBackpropInput", BackpropInputShape, Trait::kCompilable},
      {"DepthwiseConv2dNativeBackpropFilter", BackpropFilterShape, Trait::kCompilable},
      {"MaxPoolGrad", MaxPoolGradShape, Trait::kCompilable},
      {"AvgPoolGrad", AvgPoolGradShape, Trait::kCompilable},
      {"FusedBatchNormGrad", BatchNormGradShape, Trait::kCompilable},
      {"FusedBatchNormGradV2", BatchNormGradShape, Trait::kCompilable},
      {"FusedBatchNormGradV3", BatchNormGradShape, Trait::kCompilable},
      {"_FusedMatMul", FusedMatMulShape, Trait::kCompilable},
      {"_FusedConv2D", FusedConvolutionShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
