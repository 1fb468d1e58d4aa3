// Pools and their gradients.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/ops/layer_arguments.h"
#include "graph/ops/window.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The attrs, with the `ksize` and `strides` that the V2 ops take as their last two inputs. Nothing
// if those are not known.
absl::StatusOr<std::optional<AttrMap>> PoolAttrs(ShapeContext& ctx) {
  AttrMap attrs = ctx.attrs();
  if (!ctx.op().name.ends_with("V2")) return attrs;
  for (const int input : {ctx.num_inputs() - 2, ctx.num_inputs() - 1}) {
    ASSIGN_OR_RETURN(const DimVector elements, PerAxisArgument(ctx, input, 4));
    if (!AllKnown(elements)) return std::nullopt;
    const Dims values = Shape(elements).Sizes();
    attrs.Set(ArgumentName(ctx, input), AttrList{.ints = {values.begin(), values.end()}});
  }
  return attrs;
}

absl::StatusOr<Shape> PooledChannels(Shape input, int64_t run) {
  if (input[-1].known() && input[-1].value() % run != 0) {
    return absl::UnimplementedError(
        absl::StrCat("a pool of ", run, " channels must divide all ", input[-1]));
  }
  ASSIGN_OR_RETURN(input[-1], DivideSize(input[-1], run, "the depth"));
  return input;
}

// The shape of the result of the pool that the node is, or is a gradient of.
absl::StatusOr<Shape> Pooled(ShapeContext& ctx, const Shape& input) {
  ASSIGN_OR_RETURN(const std::optional<AttrMap> attrs, PoolAttrs(ctx));
  if (!attrs) return Shape{input[0], Dim(), Dim(), Dim()};
  const bool may_pool_channels = ctx.op().name == "MaxPool" || ctx.op().name == "MaxPoolV2";
  if (may_pool_channels && ChannelsPooled(*attrs) > 1) {
    return PooledChannels(input, ChannelsPooled(*attrs));
  }
  ASSIGN_OR_RETURN(const Window window, ReadWindow(*attrs, input.rank() - 2));
  ASSIGN_OR_RETURN(const Dims size, SpatialAttr(*attrs, "ksize", window));
  for (int i = 0; i < window.rank(); ++i) {
    if (std::max(window.axes[i].pad_before, window.axes[i].pad_after) >= size[i]) {
      return Invalid("explicit_paddings must be smaller than ksize");
    }
  }
  return WindowedShape(*attrs, window, input, Shape::Of(size).dims(), input[window.ChannelAxis()]);
}

template <int kRank>
absl::Status PoolShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape input, ctx.ShapeOfRank(0, kRank));
  ASSIGN_OR_RETURN(const Shape result, Pooled(ctx, input));
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape = result;
  return absl::OkStatus();
}

// Inputs 1 and 2 are the result and its gradient, or that gradient and the places of the maxima.
template <int kRank>
absl::Status MaxPoolGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape input, ctx.ShapeOfRank(0, kRank));
  ASSIGN_OR_RETURN(const Shape result, Pooled(ctx, input));
  for (const int i : {1, 2}) RETURN_IF_ERROR(CheckLikeResult(ctx, i, result));
  return ctx.SetShape(input);
}

template <int kRank>
absl::Status MaxPoolGradGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape input, ctx.ShapeOfRank(0, kRank));
  ASSIGN_OR_RETURN(const Shape result, Pooled(ctx, input));
  RETURN_IF_ERROR(CheckLikeResult(ctx, 1, result));
  if (!Unify(ctx.shape(2), input)) {
    return Invalid("grad must have the shape ", input, " of orig_input, but has ", ctx.shape(2));
  }
  return ctx.SetShape(*Unify(result, ctx.shape(1)));
}

absl::Status AvgPool3DGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape input, SizesArgument(ctx, 0, 5));
  ASSIGN_OR_RETURN(const Shape result, Pooled(ctx, input));
  RETURN_IF_ERROR(CheckLikeResult(ctx, 1, result));
  return ctx.SetShape(input);
}

// As in TensorFlow, the gradient may have any number of rows and columns whose windows do not
// start beyond the input.
absl::Status AvgPoolGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape input, SizesArgument(ctx, 0, 4));
  ASSIGN_OR_RETURN(const Shape gradient, ctx.ShapeOfRank(1, 4));
  ASSIGN_OR_RETURN(Shape result, Pooled(ctx, input));
  ASSIGN_OR_RETURN(const Window window, ReadWindow(ctx.attrs(), 2));
  for (const int i : {0, 1}) {
    const int axis = i + (window.channels_first ? 2 : 1);
    if (!gradient[axis].known() || !input[axis].known() ||
        gradient[axis].value() - 1 <= input[axis].value() / window.axes[i].stride) {
      result[axis] = gradient[axis];
    }
  }
  RETURN_IF_ERROR(CheckLikeResult(ctx, 1, result));
  return ctx.SetShape(input);
}

}  // namespace

OpSpecs PoolOps() {
  using enum Trait;
  return {
      {"AvgPool", PoolShape<4>, kCompilable},
      {"AvgPoolGrad", AvgPoolGradShape, kCompilable},
      {"AvgPool3D", PoolShape<5>, kCompilable},
      {"AvgPool3DGrad", AvgPool3DGradShape, kCompilable},
      {"MaxPool", PoolShape<4>, kCompilable},
      {"MaxPoolGrad", MaxPoolGradShape<4>, kCompilable},
      {"MaxPoolGradGrad", MaxPoolGradGradShape<4>, kCompilable},
      {"MaxPoolV2", PoolShape<4>, kCompilable},
      {"MaxPoolGradV2", MaxPoolGradShape<4>, kCompilable},
      {"MaxPoolGradGradV2", MaxPoolGradGradShape<4>, kCompilable},
      {"MaxPool3D", PoolShape<5>, kCompilable},
      {"MaxPool3DGrad", MaxPoolGradShape<5>, kCompilable},
      {"MaxPool3DGradGrad", MaxPoolGradGradShape<5>, kCompilable},
      {"MaxPoolWithArgmax", PoolShape<4>, kCompilable},
      {"MaxPoolGradWithArgmax", MaxPoolGradShape<4>, kCompilable},
  };
}

}  // namespace graphopt
