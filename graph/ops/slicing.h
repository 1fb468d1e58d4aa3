#ifndef GRAPH_OPS_SLICING_H_
#define GRAPH_OPS_SLICING_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/attr.h"

namespace graphopt {

// The indices `begin + i * stride` for each i below `size`. With a size of 0 or 1 the stride is 1,
// and with a size of 0 the begin is 0.
struct SliceAxis {
  int64_t begin, stride, size;
};

// What a StridedSlice with these masks takes of each axis of `input`. The result's sizes differ
// from these only by sizes of 1.
absl::StatusOr<std::vector<SliceAxis>> StridedSliceAxes(const AttrMap& attrs, const Dims& input,
                                                        const Dims& begin, const Dims& end,
                                                        const Dims& strides);

// For a tensor of sizes `value` that is broadcast to such a slice, which `indices` indices take of
// an input of `rank`: its stride along each axis of the input.
absl::StatusOr<Dims> StridedSliceSourceStrides(const AttrMap& attrs, int rank, int indices,
                                               const Dims& value);

}  // namespace graphopt

#endif  // GRAPH_OPS_SLICING_H_
