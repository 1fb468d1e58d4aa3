#ifndef GRAPH_OPS_WINDOW_H_
#define GRAPH_OPS_WINDOW_H_

// The geometry of 2-D convolutions and pools, which their shape rules and kernels share.

#include <array>

#include "absl/status/statusor.h"
#include "graph/attr.h"

namespace graphopt {

// How a window moves along the height or the width.
struct WindowAxis {
  int64_t size = 1;  // Of the filter or the pool, without dilation.
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  int64_t input = 0;
  int64_t output = 0;
};

struct Window {
  bool channels_first = false;  // NCHW, not NHWC.
  std::array<WindowAxis, 2> axes;
};

// For real shapes that the op's shape rule has accepted. `size` is the filter's height and width,
// or for a pool those of `ksize`.
absl::StatusOr<Window> WindowOf(const AttrMap& attrs, const Dims& input,
                                std::array<int64_t, 2> size);

}  // namespace graphopt

#endif  // GRAPH_OPS_WINDOW_H_
