#include "graph/ops/window.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/ops/arguments.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// In an attr with an entry for each axis.
int FirstSpatialAxis(const Window& window) { return window.channels_first ? 2 : 1; }

// The axis of an image, counted from its end, along which axis `i` of the window moves.
int ImageAxis(const Window& window, int i) {
  return i - window.rank() - (window.channels_first ? 0 : 1);
}

// Window sizes, strides and margins stay within 32 bits, so that no product of two overflows.
bool InRange(int64_t value, int64_t least) {
  return value >= least && std::in_range<int32_t>(value);
}

absl::StatusOr<bool> ReadFormat(const AttrMap& attrs, int rank) {
  const auto* format = attrs.Find<std::string>("data_format");
  if (format == nullptr) return false;
  const bool any_rank = attrs.Find("batch_dims") != nullptr;
  if (rank == 2 && !any_rank) return IsChannelsFirst(attrs);
  const char* const last = any_rank ? "CHANNELS_LAST" : "NDHWC";
  const char* const first = any_rank ? "CHANNELS_FIRST" : "NCDHW";
  if (*format == last || *format == first) return *format == first;
  return Invalid("data_format must be ", last, " or ", first, ", but is \"", *format, "\"");
}

absl::StatusOr<Dims> ReadDilations(const AttrMap& attrs, const Window& window) {
  if (attrs.Find("rates") != nullptr) return SpatialAttr(attrs, "rates", window);
  if (attrs.Ints("dilations").empty()) return Dims(window.rank(), 1);
  return SpatialAttr(attrs, "dilations", window);
}

absl::Status ReadPadding(const AttrMap& attrs, Window& window) {
  const std::string& padding = attrs.String("padding");
  const std::span<const int64_t> margins = attrs.Ints("explicit_paddings");
  if (padding == "SAME" || padding == "VALID") {
    return margins.empty() ? absl::OkStatus()
                           : Invalid("explicit_paddings must be empty with padding ", padding);
  }
  if (padding != "EXPLICIT") return Invalid("padding \"", padding, "\" is not known");
  const int count = 2 * (window.rank() + 2);
  if (std::ssize(margins) != count) {
    return Invalid("explicit_paddings must have ", count, " elements, but has ", margins.size());
  }
  for (int i = 0; i < count; ++i) {
    if (!InRange(margins[i], 0)) return Invalid("explicit_paddings has the size ", margins[i]);
    const int axis = (i / 2) - FirstSpatialAxis(window);
    if (axis >= 0 && axis < window.rank()) {
      (i % 2 == 0 ? window.axes[axis].pad_before : window.axes[axis].pad_after) = margins[i];
    } else if (margins[i] != 0) {
      return Invalid("explicit_paddings must be 0 for the batch and the depth");
    }
  }
  return absl::OkStatus();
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

}  // namespace

int64_t Window::Count(int64_t WindowAxis::* size) const {
  int64_t count = 1;
  for (const WindowAxis& axis : axes) count *= axis.*size;
  return count;
}

int64_t Window::PixelUnder(int64_t position, int64_t tap) const {
  int64_t pixel = 0;
  int64_t step = 1;
  for (int i = rank(); i-- > 0;) {
    const WindowAxis& axis = axes[i];
    const int64_t at = (position % axis.output * axis.stride) + (tap % axis.size * axis.dilation) -
                       axis.pad_before;
    if (at < 0 || at >= axis.input) return kPadding;
    pixel += at * step;
    step *= axis.input;
    position /= axis.output;
    tap /= axis.size;
  }
  return pixel;
}

absl::StatusOr<Window> ReadWindow(const AttrMap& attrs, int rank) {
  Window window;
  window.axes.resize(rank);
  ASSIGN_OR_RETURN(window.channels_first, ReadFormat(attrs, rank));
  ASSIGN_OR_RETURN(const Dims strides, SpatialAttr(attrs, "strides", window));
  ASSIGN_OR_RETURN(const Dims dilations, ReadDilations(attrs, window));
  for (int i = 0; i < rank; ++i) window.axes[i] = {.stride = strides[i], .dilation = dilations[i]};
  RETURN_IF_ERROR(ReadPadding(attrs, window));
  return window;
}

absl::StatusOr<Dims> SpatialAttr(const AttrMap& attrs, std::string_view name,
                                 const Window& window) {
  const std::span<const int64_t> values = attrs.Ints(name);
  const int count = window.rank() + 2;
  if (std::ssize(values) != count) {
    return Invalid(name, " must have ", count, " elements, but has ", values.size());
  }
  for (const int64_t value : values) {
    if (!InRange(value, 1)) return Invalid(name, " must be from 1 to 2^31 - 1, but has ", value);
  }
  if (values[0] != 1 || values[count + window.ChannelAxis()] != 1) {
    return absl::UnimplementedError(absl::StrCat(name, " must be 1 for the batch and the depth"));
  }
  const auto spatial = values.subspan(FirstSpatialAxis(window), window.rank());
  return Dims(spatial.begin(), spatial.end());
}

absl::StatusOr<Shape> WindowedShape(const AttrMap& attrs, Window window, Shape input,
                                    std::span<const Dim> size, Dim depth) {
  const bool same_padding = attrs.String("padding") == "SAME";
  for (int i = 0; i < window.rank(); ++i) {
    WindowAxis& axis = window.axes[i];
    Dim& extent = input[ImageAxis(window, i)];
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
  input[window.ChannelAxis()] = depth;
  return input;
}

absl::StatusOr<Window> WindowOf(const AttrMap& attrs, const Dims& input, const Dims& size) {
  ASSIGN_OR_RETURN(Window window, ReadWindow(attrs, static_cast<int>(size.size())));
  for (int i = 0; i < window.rank(); ++i) {
    RETURN_IF_ERROR(Slide(window.axes[i], input.end()[ImageAxis(window, i)], size[i],
                          attrs.String("padding") == "SAME"));
  }
  return window;
}

int64_t ChannelsPooled(const AttrMap& attrs) {
  const std::span<const int64_t> size = attrs.Ints("ksize");
  const bool only_channels = attrs.String("data_format") == "NHWC" && size.size() == 4 &&
                             std::ranges::count(size.first(3), 1) == 3 && InRange(size[3], 1) &&
                             std::ranges::equal(size, attrs.Ints("strides"));
  return only_channels ? size[3] : 1;
}

}  // namespace graphopt
