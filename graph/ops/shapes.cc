// Ops that read shapes, or compute with them.

#include <algorithm>
#include <utility>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Says that a result holds `sizes`, which must fit its dtype.
absl::Status SetSizes(ShapeContext& ctx, int output, DimVector sizes) {
  const DType dtype = ctx.output(output).dtype;
  if (!IsIndex(dtype)) return Invalid("out_type must be i32 or i64, but is ", dtype);
  for (const Dim size : sizes) {
    if (size.known() && dtype == DType::kInt32 && !std::in_range<int32_t>(size.value())) {
      return Invalid("size ", size, " does not fit out_type i32");
    }
  }
  ctx.SetElements(output, std::move(sizes));
  return absl::OkStatus();
}

absl::Status ShapeShape(ShapeContext& ctx) {
  for (int i = 0; i < ctx.num_outputs(); ++i) {
    const Shape& shape = ctx.shape(i);
    ctx.output(i).shape = Shape{shape.has_rank() ? Dim(shape.rank()) : Dim()};
    RETURN_IF_ERROR(SetSizes(ctx, i, shape.dims()));
  }
  return absl::OkStatus();
}

absl::Status SizeShape(ShapeContext& ctx) {
  ctx.output(0).shape = Shape::Scalar();
  return SetSizes(ctx, 0, {ctx.shape(0).ElementCount()});
}

absl::Status RankShape(ShapeContext& ctx) {
  ctx.output(0).shape = Shape::Scalar();
  return SetSizes(ctx, 0, {ctx.shape(0).has_rank() ? Dim(ctx.shape(0).rank()) : Dim()});
}

absl::Status BroadcastArgsShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape a, ctx.ShapeOfRank(0, 1));
  ASSIGN_OR_RETURN(const Shape b, ctx.ShapeOfRank(1, 1));
  if (!a[0].known() || !b[0].known()) return ctx.SetShape(Shape::OfRank(1));
  return ctx.SetShape({std::max(a[0].value(), b[0].value())});
}

// The axes, of `rank`, along which `sizes` has 1 or nothing, if that is known.
std::optional<DimVector> UnitAxes(const DimVector& sizes, size_t rank) {
  if (!AllKnown(sizes)) return std::nullopt;
  const size_t missing = rank - sizes.size();
  DimVector axes;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (axis < missing || sizes[axis - missing].Is(1)) axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

// Equal shapes give no axes, and others their unit axes. A symbol may stand for 1, so its axis is
// open unless the shapes are equal.
absl::Status BroadcastGradientArgsShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const std::optional<DimVector> a, VectorArgument(ctx, 0));
  ASSIGN_OR_RETURN(const std::optional<DimVector> b, VectorArgument(ctx, 1));
  ctx.output(0).shape = ctx.output(1).shape = Shape::OfRank(1);
  if (!a || !b) return absl::OkStatus();
  const Shape x(*a);
  const Shape y(*b);
  if (!Broadcast(x, y)) return Invalid("the shapes ", x, " and ", y, " do not broadcast");
  const bool equal = ProvablyEqual(x, y);
  for (const int i : {0, 1}) {
    const std::optional<DimVector> axes =
        equal ? DimVector() : UnitAxes(i == 0 ? *a : *b, std::max(a->size(), b->size()));
    if (!axes || (!axes->empty() && Unify(x, y))) continue;
    ctx.output(i).shape = Shape{std::ssize(*axes)};
    ctx.SetElements(i, *axes);
  }
  return absl::OkStatus();
}

void FollowConcatOffset(ShapeContext& ctx, int rank) {
  const std::optional<DimVector> given = ctx.ElementsToFollow(0);
  if (!given || !AllKnown(*given)) return;
  const absl::StatusOr<int> axis = NormalizeAxis(given->front().value(), rank);
  if (!axis.ok()) return;
  std::optional<Shape> common = Shape::OfRank(rank);
  std::vector<DimVector> offsets = {DimVector(rank, 0)};
  for (int i = 1; i < ctx.num_inputs(); ++i) {
    DimVector sizes = ctx.ElementsToFollow(i).value_or(DimVector(rank));
    Dim& offset = offsets.emplace_back(DimVector(offsets.back()))[*axis];
    offset = offset + std::exchange(sizes[*axis], Dim());
    common = Unify(*common, Shape(std::move(sizes)));
    if (!common) return;  // The kernel says so.
  }
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.SetElements(i, offsets[i]);
}

absl::Status ConcatOffsetShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 0).status());
  RETURN_IF_ERROR(CheckInteger(ctx, 1));
  std::optional<Shape> common = Shape::OfRank(1);
  for (int i = 1; i < ctx.num_inputs(); ++i) {
    common = Unify(*common, ctx.shape(i));
    if (!common) return Invalid("the shapes must be vectors of one length");
  }
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape = *common;
  const Dim rank = (*common)[0];
  if (rank.Is(0)) return Invalid("scalars cannot be joined");
  if (rank.known() && rank.value() <= kMaxRank) FollowConcatOffset(ctx, rank.value());
  return absl::OkStatus();
}

absl::Status InvertPermutationShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(Shape shape, ctx.ShapeOfRank(0, 1));
  return ctx.SetShape(std::move(shape));
}

}  // namespace

OpSpecs ShapeOps() {
  constexpr Trait kReadsShapes = Trait::kShapeOnly | Trait::kCompilable;
  return {
      {"Shape", ShapeShape, kReadsShapes},
      {"ShapeN", ShapeShape, kReadsShapes},
      {"Size", SizeShape, kReadsShapes},
      {"Rank", RankShape, kReadsShapes},
      {"BroadcastArgs", BroadcastArgsShape, Trait::kCompilable},
      {"BroadcastGradientArgs", BroadcastGradientArgsShape, Trait::kCompilable},
      {"ConcatOffset", ConcatOffsetShape, Trait::kCompilable},
      {"InvertPermutation", InvertPermutationShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
