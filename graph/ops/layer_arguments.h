// What the shape rules of the layers' gradients share.

#ifndef GRAPH_OPS_LAYER_ARGUMENTS_H_
#define GRAPH_OPS_LAYER_ARGUMENTS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/shape_context.h"

namespace graphopt {

// `input` is the result of a layer, or its gradient.
absl::Status CheckLikeResult(const ShapeContext& ctx, int input, const Shape& result);

// The shape of an image or a filter of `rank` that `input` spells out.
absl::StatusOr<Shape> SizesArgument(ShapeContext& ctx, int input, int rank);

}  // namespace graphopt

#endif  // GRAPH_OPS_LAYER_ARGUMENTS_H_
