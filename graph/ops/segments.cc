// Ops that sort the slices of a tensor into groups by index, or merge such groups.

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/ops/leading_size.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// What is left of the shape of input `data` after that of input `indices`, which it starts with.
absl::StatusOr<Shape> SliceShape(const ShapeContext& ctx, int data, int indices) {
  const Shape& whole = ctx.shape(data);
  const Shape& prefix = ctx.shape(indices);
  if (!whole.has_rank() || !prefix.has_rank()) return Shape();
  const auto split = whole.dims().begin() + std::min(prefix.rank(), whole.rank());
  if (!Unify(Shape(DimVector(whole.dims().begin(), split)), prefix)) {
    return Invalid("the shape ", whole, " of data does not start with the shape ", prefix, " of ",
                   ArgumentName(ctx, indices));
  }
  return Shape(DimVector(split, whole.dims().end()));
}

absl::StatusOr<Dim> RowCount(ShapeContext& ctx, int input) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(input, 0).status());
  ASSIGN_OR_RETURN(const Dim count, IntegerArgument(ctx, input));
  if (count.known() && count.value() < 0) {
    return Invalid(ArgumentName(ctx, input), " is negative: ", count);
  }
  return count;
}

absl::Status UnsortedSegmentShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim count, RowCount(ctx, 2));
  ASSIGN_OR_RETURN(const Shape slice, SliceShape(ctx, 0, 1));
  return ctx.SetShape(WithLeadingSize(count, slice));
}

absl::Status SortedSegmentShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 1).status());
  RETURN_IF_ERROR(SliceShape(ctx, 0, 1).status());
  return ctx.SetShape(WithLeadingSize(Dim(), WithoutLeadingSize(ctx.shape(0))));
}

absl::Status CountedSegmentShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 1).status());
  return UnsortedSegmentShape(ctx);
}

// Also the rule of the gradients. A fourth input is the first size of the result.
absl::Status SparseSegmentShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  ASSIGN_OR_RETURN(const Shape indices, ctx.ShapeOfRank(1, 1));
  if (!Unify(indices, ctx.shape(2))) {
    return Invalid("indices have shape ", indices, ", but segment_ids ", ctx.shape(2));
  }
  ASSIGN_OR_RETURN(const Dim count, ctx.num_inputs() > 3 ? RowCount(ctx, 3) : Dim());
  return ctx.SetShape(WithLeadingSize(count, WithoutLeadingSize(ctx.shape(0))));
}

// These gradients have a row only for each distinct index, and give those indices too.
absl::Status CompactGradientShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(SparseSegmentShape(ctx));
  ctx.output(1).shape = Shape::OfRank(1);
  return ctx.SetShape(WithLeadingSize(Dim(), WithoutLeadingSize(ctx.shape(0))));
}

absl::Status PartitionShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape slice, SliceShape(ctx, 0, 1));
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape = WithLeadingSize(Dim(), slice);
  return absl::OkStatus();
}

// One more than the greatest index.
absl::StatusOr<Dim> StitchedSize(ShapeContext& ctx, int parts) {
  int64_t size = 0;
  bool known = true;
  for (int part = 0; part < parts; ++part) {
    const Tensor* indices = ctx.Constant(part);
    known &= indices != nullptr;
    if (indices == nullptr) continue;
    for (const int32_t index : indices->flat<int32_t>()) {
      if (index < 0) return Invalid("indices[", part, "] has the negative index ", index);
      size = std::max(size, int64_t{index} + 1);
    }
  }
  return known ? Dim(size) : Dim();
}

// The gradient of a reduction stitches the shape that has 1 for the reduced axes.
void FollowStitch(ShapeContext& ctx, int parts, int64_t size) {
  DimVector merged(size, 0);
  for (int part = 0; part < parts; ++part) {
    const std::optional<DimVector> indices = ctx.ElementsToFollow(part);
    const std::optional<DimVector> data = ctx.ElementsToFollow(parts + part);
    if (!indices || !data || indices->size() != data->size()) return;
    for (size_t i = 0; i < data->size(); ++i) merged[(*indices)[i].value()] = (*data)[i];
  }
  ctx.SetElements(0, std::move(merged));
}

absl::Status StitchShape(ShapeContext& ctx) {
  const int parts = ctx.num_inputs() / 2;
  Shape slice;
  for (int part = 0; part < parts; ++part) {
    ASSIGN_OR_RETURN(const Shape own, SliceShape(ctx, parts + part, part));
    const std::optional<Shape> common = Unify(slice, own);
    if (!common) return Invalid("data has slices of both the shapes ", slice, " and ", own);
    slice = *common;
  }
  ASSIGN_OR_RETURN(const Dim size, StitchedSize(ctx, parts));
  ctx.output(0).shape = WithLeadingSize(size, slice);
  if (size.known() && size.value() <= ValueType::kMaxElements) {
    FollowStitch(ctx, parts, size.value());
  }
  return absl::OkStatus();
}

}  // namespace

OpSpecs SegmentOps() {
  return {
      {"UnsortedSegmentSum", UnsortedSegmentShape, Trait::kCompilable},
      {"UnsortedSegmentProd", UnsortedSegmentShape, Trait::kCompilable},
      {"UnsortedSegmentMax", UnsortedSegmentShape, Trait::kCompilable},
      {"UnsortedSegmentMin", UnsortedSegmentShape, Trait::kCompilable},
      {"SegmentSumV2", CountedSegmentShape, Trait::kCompilable},
      {"SegmentProdV2", CountedSegmentShape, Trait::kCompilable},
      {"SegmentMaxV2", CountedSegmentShape, Trait::kCompilable},
      {"SegmentMinV2", CountedSegmentShape, Trait::kCompilable},
      {"DynamicStitch", StitchShape, Trait::kCompilable},
      {"ParallelDynamicStitch", StitchShape, Trait::kCompilable},
      {"SegmentSum", SortedSegmentShape},
      {"SegmentMean", SortedSegmentShape},
      {"SegmentProd", SortedSegmentShape},
      {"SegmentMax", SortedSegmentShape},
      {"SegmentMin", SortedSegmentShape},
      {"SparseSegmentSum", SparseSegmentShape},
      {"SparseSegmentSumWithNumSegments", SparseSegmentShape},
      {"SparseSegmentSumGrad", SparseSegmentShape},
      {"SparseSegmentSumGradV2", CompactGradientShape},
      {"SparseSegmentMean", SparseSegmentShape},
      {"SparseSegmentMeanWithNumSegments", SparseSegmentShape},
      {"SparseSegmentMeanGrad", SparseSegmentShape},
      {"SparseSegmentMeanGradV2", CompactGradientShape},
      {"SparseSegmentSqrtN", SparseSegmentShape},
      {"SparseSegmentSqrtNWithNumSegments", SparseSegmentShape},
      {"SparseSegmentSqrtNGrad", SparseSegmentShape},
      {"SparseSegmentSqrtNGradV2", CompactGradientShape},
      {"DynamicPartition", PartitionShape},
  };
}

}  // namespace graphopt
