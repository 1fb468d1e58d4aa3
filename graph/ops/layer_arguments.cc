#include "graph/ops/layer_arguments.h"

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/ops/arguments.h"
#include "graph/status_macros.h"

namespace graphopt {

absl::Status CheckLikeResult(const ShapeContext& ctx, int input, const Shape& result) {
  if (Unify(ctx.shape(input), result)) return absl::OkStatus();
  return Invalid(ArgumentName(ctx, input), " must have the shape ", result,
                 " of the layer's result, but has ", ctx.shape(input));
}

absl::StatusOr<Shape> SizesArgument(ShapeContext& ctx, int input, int rank) {
  RETURN_IF_ERROR(PerAxisArgument(ctx, input, rank).status());
  ASSIGN_OR_RETURN(Shape shape, ShapeArgument(ctx, input));
  return shape.has_rank() ? std::move(shape) : Shape::OfRank(rank);
}

}  // namespace graphopt
