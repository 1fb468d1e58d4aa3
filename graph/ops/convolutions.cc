// Convolutions, the dilation of morphology, and their gradients.

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/ops/layer_arguments.h"
#include "graph/ops/window.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status CheckGroups(Dim input_depth, Dim group_depth, Dim output_depth) {
  if (input_depth.Is(0) || group_depth.Is(0)) return Invalid("the input depth must not be 0");
  if (!input_depth.known() || !group_depth.known()) return absl::OkStatus();
  if (input_depth.value() % group_depth.value() != 0) {
    return Invalid("input has ", input_depth, " channels, which is no multiple of the filter's ",
                   group_depth);
  }
  const int64_t groups = input_depth.value() / group_depth.value();
  if (output_depth.known() && output_depth.value() % groups != 0) {
    return Invalid(output_depth, " output channels do not divide into ", groups, " groups");
  }
  return absl::OkStatus();
}

// The shape of a layer's result, for operands of the right ranks.
using ResultRule = absl::StatusOr<Shape> (*)(const AttrMap& attrs, const Shape& input,
                                             const Shape& filter);

absl::StatusOr<Shape> Convolved(const AttrMap& attrs, const Shape& input, const Shape& filter) {
  ASSIGN_OR_RETURN(const Window window, ReadWindow(attrs, filter.rank() - 2));
  RETURN_IF_ERROR(CheckGroups(input[window.ChannelAxis()], filter[-2], filter[-1]));
  return WindowedShape(attrs, window, input, filter.dims(), filter[-1]);
}

// Each channel has filters of its own: one, or as many as a fourth axis says.
absl::StatusOr<Shape> FilteredByChannel(const AttrMap& attrs, const Shape& input,
                                        const Shape& filter) {
  ASSIGN_OR_RETURN(const Window window, ReadWindow(attrs, 2));
  const Dim input_depth = input[window.ChannelAxis()];
  const std::optional<Dim> channels = Unify(input_depth, filter[2]);
  if (!channels) return Invalid("input has ", input_depth, " channels but filter has ", filter[2]);
  ASSIGN_OR_RETURN(const Dim depth, MultiplySizes(*channels, filter.rank() > 3 ? filter[3] : 1));
  return WindowedShape(attrs, window, input, filter.dims(), depth);
}

struct Layer {
  ResultRule result;
  int input_rank;
  int filter_rank;
};

constexpr Layer kConv2D{Convolved, 4, 4};
constexpr Layer kConv3D{Convolved, 5, 5};
constexpr Layer kDepthwise{FilteredByChannel, 4, 4};
constexpr Layer kDilation{FilteredByChannel, 4, 3};

absl::Status SetLayerShape(ShapeContext& ctx, Layer layer) {
  ASSIGN_OR_RETURN(const Shape input, ctx.ShapeOfRank(0, layer.input_rank));
  ASSIGN_OR_RETURN(const Shape filter, ctx.ShapeOfRank(1, layer.filter_rank));
  ASSIGN_OR_RETURN(Shape result, layer.result(ctx.attrs(), input, filter));
  return ctx.SetShape(std::move(result));
}

template <const Layer& kLayer>
absl::Status ForwardShape(ShapeContext& ctx) {
  return SetLayerShape(ctx, kLayer);
}

// The strides tell the number of dimensions.
absl::Status ConvShape(ShapeContext& ctx) {
  const int64_t rank = std::ssize(ctx.attrs().Ints("strides")) - 2;
  if (rank < 1 || rank > 3) return Invalid("strides must have 3 to 5 elements, but has ", rank + 2);
  const int64_t batch_axes = ctx.attrs().Int("batch_dims");
  if (batch_axes < 0 || batch_axes >= kMaxRank - rank) {
    return Invalid("batch_dims must be from 0 to ", kMaxRank - rank - 1, ", but is ", batch_axes);
  }
  const Layer layer{Convolved, static_cast<int>(batch_axes + rank + 1), static_cast<int>(rank + 2)};
  RETURN_IF_ERROR(SetLayerShape(ctx, layer));
  // As in Conv2D, the shapes give the groups. The attr, if set, only has to agree.
  const int64_t groups = ctx.attrs().Int("groups");
  if (groups == 1 || !ctx.shape(0).has_rank() || !ctx.shape(1).has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Window window, ReadWindow(ctx.attrs(), static_cast<int>(rank)));
  const Dim channels = ctx.shape(0)[window.ChannelAxis()];
  if (groups > 1 && Unify(channels, ctx.shape(1)[-2] * groups)) return absl::OkStatus();
  return Invalid("input has ", channels, " channels, which are not ", groups, " groups of ",
                 ctx.shape(1)[-2]);
}

// A gradient op takes the layer's operands, then the gradient of its result.
enum Input { kImage, kFilter, kOutBackprop };

absl::Status SetGradientShape(ShapeContext& ctx, Layer layer, const Shape& input,
                              const Shape& filter, Input wanted) {
  ASSIGN_OR_RETURN(const Shape result, layer.result(ctx.attrs(), input, filter));
  RETURN_IF_ERROR(CheckLikeResult(ctx, kOutBackprop, result));
  return ctx.SetShape(wanted == kImage ? input : filter);
}

// Most take only the sizes of the operand whose gradient they give.
template <const Layer& kLayer, Input kWanted>
absl::Status BackpropShape(ShapeContext& ctx) {
  auto operand = [&](Input input, int rank) {
    return ArgumentName(ctx, input).ends_with("_sizes") ? SizesArgument(ctx, input, rank)
                                                        : ctx.ShapeOfRank(input, rank);
  };
  ASSIGN_OR_RETURN(const Shape input, operand(kImage, kLayer.input_rank));
  ASSIGN_OR_RETURN(const Shape filter, operand(kFilter, kLayer.filter_rank));
  return SetGradientShape(ctx, kLayer, input, filter, kWanted);
}

// Here `input_sizes` may also be just the height and the width.
absl::Status TransposedConvolutionShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape sizes, ctx.ShapeOfRank(kImage, 1));
  if (!sizes[0].known()) return ctx.SetShape(Shape::OfRank(4));
  if (!sizes[0].Is(2)) return BackpropShape<kConv2D, kImage>(ctx);
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(ctx.attrs()));
  ASSIGN_OR_RETURN(const Shape plane, SizesArgument(ctx, kImage, 2));
  ASSIGN_OR_RETURN(const Shape filter, ctx.ShapeOfRank(kFilter, 4));
  ASSIGN_OR_RETURN(const Shape gradient, ctx.ShapeOfRank(kOutBackprop, 4));
  DimVector dims = plane.dims();
  dims.insert(channels_first ? dims.begin() : dims.end(), filter[2]);
  dims.insert(dims.begin(), gradient[0]);
  return SetGradientShape(ctx, kConv2D, Shape(std::move(dims)), filter, kImage);
}

}  // namespace

OpSpecs ConvolutionOps() {
  using enum Trait;
  constexpr Trait kConvolves = kConvolution | kCompilable;
  return {
      {"Conv", ConvShape, kConvolves},
      {"Conv2D", ForwardShape<kConv2D>, kConvolves},
      {"Conv2DBackpropInput", TransposedConvolutionShape, kCompilable},
      {"Conv2DBackpropFilter", BackpropShape<kConv2D, kFilter>, kCompilable},
      {"Conv3D", ForwardShape<kConv3D>, kConvolves},
      {"Conv3DBackpropInputV2", BackpropShape<kConv3D, kImage>, kCompilable},
      {"Conv3DBackpropFilterV2", BackpropShape<kConv3D, kFilter>, kCompilable},
      {"DepthwiseConv2dNative", ForwardShape<kDepthwise>, kConvolves},
      {"DepthwiseConv2dNativeBackpropInput", BackpropShape<kDepthwise, kImage>, kCompilable},
      {"DepthwiseConv2dNativeBackpropFilter", BackpropShape<kDepthwise, kFilter>, kCompilable},
      {"Dilation2D", ForwardShape<kDilation>, kCompilable},
      {"Dilation2DBackpropInput", BackpropShape<kDilation, kImage>, kCompilable},
      {"Dilation2DBackpropFilter", BackpropShape<kDilation, kFilter>, kCompilable},
  };
}

}  // namespace graphopt
