// Ops that fold axes away.

#include <functional>
#include <numeric>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status ReductionShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const std::optional<DimVector> axes, ListArgument(ctx, 1));
  const Shape& input = ctx.shape(0);
  if (!input.has_rank()) return absl::OkStatus();
  const bool keep_dims = ctx.attrs().Bool("keep_dims");
  if (!axes || !AllKnown(*axes)) {
    if (keep_dims) return ctx.SetShape(Shape::OfRank(input.rank()));
    if (!axes || std::ssize(*axes) > input.rank()) return absl::OkStatus();
    return ctx.SetShape(Shape::OfRank(input.rank() - static_cast<int>(axes->size())));
  }
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, NamedAxes(*axes, input.rank()));
  DimVector dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis] || keep_dims) dims.push_back(reduced[axis] ? Dim(1) : input[axis]);
  }
  return ctx.SetShape(Shape(std::move(dims)));
}

absl::Status ProdShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ReductionShape(ctx));
  // A result of one element is the product of all. Any other ignores this.
  if (const std::optional<DimVector> elements = ctx.ElementsToFollow(0)) {
    ctx.SetElements(
        0, {std::accumulate(elements->begin(), elements->end(), Dim(1), std::multiplies())});
  }
  return absl::OkStatus();
}

absl::Status ArgExtremeShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  ASSIGN_OR_RETURN(const Dim given, IntegerArgument(ctx, 1));
  const Shape& input = ctx.shape(0);
  if (!input.has_rank()) return absl::OkStatus();
  if (!given.known()) return ctx.SetShape(Shape::OfRank(input.rank() - 1));
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given.value(), input.rank()));
  if (input[axis].Is(0)) return Invalid("axis ", axis, " is empty in shape ", input);
  DimVector dims = input.dims();
  dims.erase(dims.begin() + axis);
  return ctx.SetShape(Shape(std::move(dims)));
}

}  // namespace

OpSpecs ReductionOps() {
  constexpr Trait kReduces = Trait::kReduction | Trait::kCompilable;
  return {
      {"Sum", ReductionShape, kReduces | Trait::kNeedsFloat},
      {"Mean", ReductionShape, kReduces | Trait::kNeedsFloat},
      {"Prod", ProdShape, kReduces | Trait::kNeedsFloat},
      {"Max", ReductionShape, kReduces},
      {"Min", ReductionShape, kReduces},
      {"All", ReductionShape, kReduces},
      {"Any", ReductionShape, kReduces},
      // Over an axis of size 1 it does not give its input.
      {"EuclideanNorm", ReductionShape, Trait::kCompilable | Trait::kNeedsFloat},
      {"ReduceJoin", ReductionShape},
      // These have no `keep_dims`, and over an axis of size 1 they do not give their input.
      {"ArgMax", ArgExtremeShape, Trait::kCompilable},
      {"ArgMin", ArgExtremeShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
