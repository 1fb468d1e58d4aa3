#include "graph/ops/window.h"

#include <algorithm>
#include <utility>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

using Pair = std::array<int64_t, 2>;  // For the height and the width.

int HeightAxis(bool channels_first) { return channels_first ? 2 : 1; }
int DepthAxis(bool channels_first) { return channels_first ? 1 : 3; }

// Window sizes, strides and margins stay within 32 bits, so that no product of two overflows.
bool InRange(int64_t value, int64_t least) {
  return value >= least && std::in_range<int32_t>(value);
}

// The height and width of an attr that has an entry for each axis. Ones if the op lacks the attr.
absl::StatusOr<Pair> SpatialAttr(const AttrMap& attrs, std::string_view name, bool channels_first) {
  if (attrs.Find(name) == nullptr) return Pair{1, 1};
  const std::span<const int64_t> values = attrs.Ints(name);
  if (values.size() != 4) return Invalid(name, " must have 4 elements, but has ", values.size());
  for (const int64_t value : values) {
    if (!InRange(value, 1)) return Invalid(name, " must be from 1 to 2^31 - 1, but has ", value);
  }
  if (values[0] != 1 || values[DepthAxis(channels_first)] != 1) {
    return absl::UnimplementedError(absl::StrCat(name, " must be 1 for the batch and the depth"));
  }
  return Pair{values[HeightAxis(channels_first)], values[HeightAxis(channels_first) + 1]};
}

absl::Status ReadPadding(const AttrMap& attrs, Window& window) {
  const std::string& padding = attrs.String("padding");
  const std::span<const int64_t> margins = attrs.Ints("explicit_paddings");
  if (padding == "SAME" || padding == "VALID") {
    return margins.empty() ? absl::OkStatus()
                           : Invalid("explicit_paddings must be empty with padding ", padding);
  }
  if (padding != "EXPLICIT") return Invalid("padding \"", padding, "\" is not known");
  if (margins.size() != 8) {
    return Invalid("explicit_paddings must have 8 elements, but has ", margins.size());
  }
  for (int i = 0; i < 8; ++i) {
    if (!InRange(margins[i], 0)) return Invalid("explicit_paddings has the size ", margins[i]);
    const int axis = (i / 2) - HeightAxis(window.channels_first);
    if (axis == 0 || axis == 1) {
      (i % 2 == 0 ? window.axes[axis].pad_before : window.axes[axis].pad_after) = margins[i];
    } else if (margins[i] != 0) {
      return Invalid("explicit_paddings must be 0 for the batch and the depth");
    }
  }
  return absl::OkStatus();
}

// What the attrs say of a window, without its size and the input's.
absl::StatusOr<Window> ReadWindow(const AttrMap& attrs) {
  Window window;
  ASSIGN_OR_RETURN(window.channels_first, IsChannelsFirst(attrs));
  ASSIGN_OR_RETURN(const Pair strides, SpatialAttr(attrs, "strides", window.channels_first));
  ASSIGN_OR_RETURN(const Pair dilations, SpatialAttr(attrs, "dilations", window.channels_first));
  for (const int i : {0, 1}) window.axes[i] = {.stride = strides[i], .dilation = dilations[i]};
  RETURN_IF_ERROR(ReadPadding(attrs, window));
  return window;
}

// Completes `axis` for a window of `size` over `input` elements.
absl::Status Slide(WindowAxis& axis, int64_t input, int64_t size, bool same_padding) {
  if (!InRange(size, 1)) return Invalid("the window has the size ", size);
  if (input > int64_t{1} << 62) return Invalid("the input size ", input, " is too large");
  axis.input = input;
  axis.size = size;
  const int64_t reach = ((size - 1) * axis.dilation) + 1;
  if (same_padding) {
    axis.output = (input + axis.stride - 1) / axis.stride;
    const int64_t padding = std::max<int64_t>(((axis.output - 1) * axis.stride) - input + reach, 0);
    axis.pad_before = padding / 2;
    axis.pad_after = padding - axis.pad_before;
    return absl::OkStatus();
  }
  const int64_t padded = input + axis.pad_before + axis.pad_after;
  axis.output = (padded - reach + axis.stride) / axis.stride;
  if (axis.output >= 0) return absl::OkStatus();
  return Invalid("a window that spans ", reach, " elements does not fit a size of ", padded);
}

// Sets the result to `input` with the height and width that the window leaves, and `depth`.
absl::Status SetWindowedShape(ShapeContext& ctx, Window window, Shape input,
                              std::array<Dim, 2> size, Dim depth) {
  const bool same_padding = ctx.attrs().String("padding") == "SAME";
  for (const int i : {0, 1}) {
    WindowAxis& axis = window.axes[i];
    Dim& extent = input[HeightAxis(window.channels_first) + i];
    if (extent.known() && (size[i].known() || same_padding)) {
      RETURN_IF_ERROR(
          Slide(axis, extent.value(), size[i].known() ? size[i].value() : 1, same_padding));
      extent = axis.output;
      continue;
    }
    const bool padded_to_fit =
        size[i].known() && InRange(size[i].value(), 1) &&
        (size[i].value() - 1) * axis.dilation == axis.pad_before + axis.pad_after;
    if (axis.stride != 1 || !(same_padding || padded_to_fit)) extent = Dim();
  }
  input[DepthAxis(window.channels_first)] = depth;
  return ctx.SetShape(std::move(input));
}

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

absl::Status ConvShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Window window, ReadWindow(ctx.attrs()));
  ASSIGN_OR_RETURN(const Shape input, ctx.ShapeOfRank(0, 4));
  ASSIGN_OR_RETURN(const Shape filter, ctx.ShapeOfRank(1, 4));
  RETURN_IF_ERROR(CheckGroups(input[DepthAxis(window.channels_first)], filter[2], filter[3]));
  return SetWindowedShape(ctx, window, input, {filter[0], filter[1]}, filter[3]);
}

absl::Status DepthwiseConvShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Window window, ReadWindow(ctx.attrs()));
  ASSIGN_OR_RETURN(const Shape input, ctx.ShapeOfRank(0, 4));
  ASSIGN_OR_RETURN(const Shape filter, ctx.ShapeOfRank(1, 4));
  const Dim input_depth = input[DepthAxis(window.channels_first)];
  const std::optional<Dim> channels = Unify(input_depth, filter[2]);
  if (!channels) return Invalid("input has ", input_depth, " channels but filter has ", filter[2]);
  ASSIGN_OR_RETURN(const Dim depth, MultiplySizes(*channels, filter[3]));
  return SetWindowedShape(ctx, window, input, {filter[0], filter[1]}, depth);
}

absl::Status PoolShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Window window, ReadWindow(ctx.attrs()));
  ASSIGN_OR_RETURN(const Shape input, ctx.ShapeOfRank(0, 4));
  ASSIGN_OR_RETURN(const Pair size, SpatialAttr(ctx.attrs(), "ksize", window.channels_first));
  for (const int i : {0, 1}) {
    if (std::max(window.axes[i].pad_before, window.axes[i].pad_after) >= size[i]) {
      return Invalid("explicit_paddings must be smaller than ksize");
    }
  }
  return SetWindowedShape(ctx, window, input, {size[0], size[1]},
                          input[DepthAxis(window.channels_first)]);
}

}  // namespace

absl::StatusOr<Window> WindowOf(const AttrMap& attrs, const Dims& input,
                                std::array<int64_t, 2> size) {
  ASSIGN_OR_RETURN(Window window, ReadWindow(attrs));
  for (const int i : {0, 1}) {
    RETURN_IF_ERROR(Slide(window.axes[i], input[HeightAxis(window.channels_first) + i], size[i],
                          attrs.String("padding") == "SAME"));
  }
  return window;
}

OpSpecs WindowOps() {
  return {
      {"Conv2D", ConvShape, Trait::kCompilable},
      {"DepthwiseConv2dNative", DepthwiseConvShape, Trait::kCompilable},
      {"MaxPool", PoolShape, Trait::kCompilable},
      {"AvgPool", PoolShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
