// The gradient of a batch norm, and the fused forms of layers. Their rules lean on those of the
// layers themselves.

#include <vector>

#include "graph/ops/families.h"
#include "graph/ops/layer_arguments.h"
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

// Checks the arguments of one of the `fused_ops`, which start at input `next`, and passes them.
absl::Status CheckFusedStep(const ShapeContext& ctx, std::string_view step, const Shape& result,
                            int& next) {
  const int count = step == "FusedBatchNorm" ? 4 : step == "BiasAdd" || step == "Add" ? 1 : 0;
  const int end = next + count;
  if (end > ctx.num_inputs()) return Invalid("the fused ", step, " lacks an argument");
  const Dim channels = result[ctx.attrs().String("data_format").starts_with("NC") ? 1 : -1];
  for (; next < end; ++next) {
    if (step == "Add") {
      RETURN_IF_ERROR(CheckLikeResult(ctx, next, result));
    } else if (!Unify(ctx.shape(next).ElementCount(), channels)) {
      return Invalid("the result has ", channels, " channels but an argument of the fused ", step,
                     " has shape ", ctx.shape(next));
    }
  }
  return absl::OkStatus();
}

// Which of the `fused_ops` can run is for the kernel to say.
absl::Status SetFusedShape(ShapeContext& ctx, std::string_view layer) {
  ASSIGN_OR_RETURN(const Shape result, ResultOf(layer, ctx.attrs(), {ctx.shape(0), ctx.shape(1)}));
  int next = 2;
  for (const std::string& step : ctx.attrs().List("fused_ops").strings) {
    RETURN_IF_ERROR(CheckFusedStep(ctx, step, result, next));
  }
  return ctx.SetShape(result);
}

absl::Status FusedMatMulShape(ShapeContext& ctx) { return SetFusedShape(ctx, "MatMul"); }

absl::Status FusedConv2DShape(ShapeContext& ctx) {
  if (ctx.attrs().String("filter_format") != "HWIO") {
    return absl::UnimplementedError("filter_format must be HWIO");
  }
  return SetFusedShape(ctx, "Conv2D");
}

absl::Status FusedConv3DShape(ShapeContext& ctx) {
  if (!ctx.attrs().Ints("padding_list").empty()) {
    return absl::UnimplementedError("padding_list must be empty");
  }
  return SetFusedShape(ctx, "Conv3D");
}

absl::Status FusedDepthwiseShape(ShapeContext& ctx) {
  return SetFusedShape(ctx, "DepthwiseConv2dNative");
}

}  // namespace

OpSpecs LayerVariantOps() {
  return {
      {"FusedBatchNormGrad", BatchNormGradShape, Trait::kCompilable},
      {"FusedBatchNormGradV2", BatchNormGradShape, Trait::kCompilable},
      {"FusedBatchNormGradV3", BatchNormGradShape, Trait::kCompilable},
      {"_FusedMatMul", FusedMatMulShape, Trait::kCompilable},
      {"_FusedConv2D", FusedConv2DShape, Trait::kCompilable},
      {"_FusedConv3D", FusedConv3DShape, Trait::kCompilable},
      {"_FusedDepthwiseConv2dNative", FusedDepthwiseShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
