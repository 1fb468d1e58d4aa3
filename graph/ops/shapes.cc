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
      {"InvertPermutation", InvertPermutationShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
