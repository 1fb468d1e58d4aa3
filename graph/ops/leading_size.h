#ifndef GRAPH_OPS_LEADING_SIZE_H_
#define GRAPH_OPS_LEADING_SIZE_H_

// Between the shape of a tensor and that of its slices. An unknown rank stays unknown.

#include "graph/shape.h"

namespace graphopt {

inline Shape WithLeadingSize(Dim size, const Shape& slice) {
  if (!slice.has_rank()) return slice;
  DimVector dims = {size};
  dims.insert(dims.end(), slice.dims().begin(), slice.dims().end());
  return Shape(std::move(dims));
}

// A scalar has no slices, so nothing is known of them.
inline Shape WithoutLeadingSize(const Shape& whole) {
  if (whole.rank() < 1) return {};
  return Shape(DimVector(whole.dims().begin() + 1, whole.dims().end()));
}

}  // namespace graphopt

#endif  // GRAPH_OPS_LEADING_SIZE_H_
