// Math ops that fit no elementwise definition.

#include "absl/strings/str_cat.h"
#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Each input is a scalar, or has the result's shape.
absl::Status BetaincShape(ShapeContext& ctx) {
  Shape common;
  bool all_scalars = true;
  for (int input = 0; input < ctx.num_inputs(); ++input) {
    const Shape& shape = ctx.shape(input);
    if (shape.rank() == 0) continue;
    all_scalars = false;
    const std::optional<Shape> both = Unify(common, shape);
    if (!both) return Invalid("shapes ", common, " and ", shape, " must be equal or of a scalar");
    common = *both;
  }
  return ctx.SetShape(all_scalars ? Shape::Scalar() : common);
}

absl::Status CrossShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(Shape shape, CommonShape(ctx, 0));
  if (!shape.has_rank()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 1, 1));
  if (!Unify(shape[-1], 3)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the last size must be 3, but the shape is ", shape));
  }
  shape[-1] = 3;
  return ctx.SetShape(std::move(shape));
}

}  // namespace

OpSpecs SpecialMathOps() {
  return {
      {"Betainc", BetaincShape, Trait::kCompilable},
      {"Cross", CrossShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
