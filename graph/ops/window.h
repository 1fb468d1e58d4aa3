// The geometry of convolutions and pools in one to three dimensions, which their shape rules and
// kernels share.

#ifndef GRAPH_OPS_WINDOW_H_
#define GRAPH_OPS_WINDOW_H_

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "graph/attr.h"

namespace graphopt {

// How a window moves along one axis, such as the height.
struct WindowAxis {
  int64_t size = 1;  // Of the filter or the pool, without dilation.
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  int64_t input = 0;
  int64_t output = 0;
};

// An image has one or more batch axes, then its channels before or after the window's axes.
struct Window {
  static constexpr int64_t kPadding = -1;

  int rank() const { return static_cast<int>(axes.size()); }
  // Counted from the end of an image, and so negative.
  int ChannelAxis() const { return channels_first ? -rank() - 1 : -1; }
  // The product of a member over the axes: the taps, or the pixels of the input or the result.
  int64_t Count(int64_t WindowAxis::* size) const;
  // The input pixel under `tap` for the result's pixel `position`, or kPadding.
  int64_t PixelUnder(int64_t position, int64_t tap) const;

  bool channels_first = false;
  absl::InlinedVector<WindowAxis, 3> axes;
};

// What the attrs say of a window of `rank` axes, without its size and the input's.
absl::StatusOr<Window> ReadWindow(const AttrMap& attrs, int rank);

// The entries for the window's axes in an attr that also has one for the batch and the channels.
absl::StatusOr<Dims> SpatialAttr(const AttrMap& attrs, std::string_view name, const Window& window);

// `input` with the sizes that a window of `size` leaves, and `depth` channels.
absl::StatusOr<Shape> WindowedShape(const AttrMap& attrs, Window window, Shape input,
                                    std::span<const Dim> size, Dim depth);

// For real shapes that the op's shape rule has accepted. `size` has the filter's first sizes, or
// for a pool those of `ksize`.
absl::StatusOr<Window> WindowOf(const AttrMap& attrs, const Dims& input, const Dims& size);

// The length of the runs if a pool takes runs of the channels of each NHWC pixel, and else 1.
int64_t ChannelsPooled(const AttrMap& attrs);

}  // namespace graphopt

#endif  // GRAPH_OPS_WINDOW_H_
