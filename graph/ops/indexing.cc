// Ops that read or write elements by index, or that find indices. Their kernels check the indices.

#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/ops/leading_size.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status CheckBadIndicesPolicy(const AttrMap& attrs) {
  const std::string& policy = attrs.String("bad_indices_policy");
  if (policy.empty() || policy == "DEFAULT" || policy == "ERROR" || policy == "IGNORE") {
    return absl::OkStatus();
  }
  return Invalid("bad_indices_policy must be DEFAULT, ERROR or IGNORE, but is \"", policy, "\"");
}

// The shape of the slices of `whole` that the index tuples in an input name.
absl::StatusOr<Shape> IndexedShape(const ShapeContext& ctx, const Shape& whole, int input) {
  RETURN_IF_ERROR(CheckBadIndicesPolicy(ctx.attrs()));
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, input, 1));
  if (whole.rank() == 0) return Invalid("a scalar cannot be indexed");
  const Shape& indices = ctx.shape(input);
  if (!whole.has_rank() || !indices.has_rank() || !indices[-1].known()) return Shape();
  if (indices[-1].value() > whole.rank()) {
    return Invalid("an index has ", indices[-1], " parts, but the shape is ", whole);
  }
  DimVector dims(indices.dims().begin(), indices.dims().end() - 1);
  dims.insert(dims.end(), whole.dims().begin() + indices[-1].value(), whole.dims().end());
  return Shape(std::move(dims));
}

bool HasElements(const Shape& shape) { return shape.fully_known() && !shape.ElementCount().Is(0); }

absl::Status GatherNdShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(Shape result, IndexedShape(ctx, ctx.shape(0), 1));
  if (result.has_rank() && ctx.shape(0).ElementCount().Is(0)) {
    const DimVector& indices = ctx.shape(1).dims();
    if (HasElements(Shape(DimVector(indices.begin(), indices.end() - 1)))) {
      return Invalid("there are indices, but params is empty");
    }
  }
  return ctx.SetShape(std::move(result));
}

// The updates follow the indices.
absl::Status ScatteredShape(ShapeContext& ctx, Shape whole, int indices) {
  ASSIGN_OR_RETURN(const Shape expected, IndexedShape(ctx, whole, indices));
  const Shape& updates = ctx.shape(indices + 1);
  if (!Unify(expected, updates)) {
    return Invalid("updates must have shape ", expected, ", but has shape ", updates);
  }
  if (whole.ElementCount().Is(0) && HasElements(ctx.shape(indices))) {
    return Invalid("there are indices, but the result is empty");
  }
  return ctx.SetShape(std::move(whole));
}

absl::Status ScatterNdShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(2, 1).status());
  ASSIGN_OR_RETURN(Shape whole, ShapeArgument(ctx, 2));
  return ScatteredShape(ctx, std::move(whole), 0);
}

absl::Status TensorScatterShape(ShapeContext& ctx) { return ScatteredShape(ctx, ctx.shape(0), 1); }

absl::Status SparseToDenseShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 1).status());
  RETURN_IF_ERROR(ctx.ShapeOfRank(3, 0).status());
  ASSIGN_OR_RETURN(Shape dense, ShapeArgument(ctx, 1));
  const Shape& indices = ctx.shape(0);
  if (!indices.has_rank()) return ctx.SetShape(std::move(dense));
  if (indices.rank() > 2) return ctx.ShapeOfRank(0, 2).status();
  const Dim count = indices.rank() > 0 ? indices[0] : 1;
  const Dim parts = indices.rank() > 1 ? indices[1] : 1;
  if (dense.has_rank() && !Unify(parts, dense.rank())) {
    return Invalid("an index has ", parts, " parts, but output_shape is ", dense);
  }
  if (ctx.shape(2).rank() != 0 && !Unify(ctx.shape(2), Shape{count})) {
    return Invalid("sparse_values must be a scalar or have shape [", count, "]");
  }
  if (dense.ElementCount().Is(0) && HasElements(indices)) {
    return Invalid("there are indices, but the result is empty");
  }
  return ctx.SetShape(std::move(dense));
}

absl::Status RowUpdateShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  ASSIGN_OR_RETURN(const Shape indices, ctx.ShapeOfRank(1, 1));
  const Shape rows = WithLeadingSize(indices[0], WithoutLeadingSize(ctx.shape(0)));
  if (!Unify(rows, ctx.shape(2))) {
    return Invalid("v must have shape ", rows, ", but has shape ", ctx.shape(2));
  }
  return UnchangedShape(ctx);
}

// Input 1, which counts elements of the rows of input 0.
absl::StatusOr<Dim> CountArgument(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  return IntegerArgument(ctx, 1);
}

absl::Status NthElementShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  ASSIGN_OR_RETURN(const Dim n, CountArgument(ctx));
  if (n.known() && n.value() < 0) return Invalid("n is negative: ", n);
  const Shape& input = ctx.shape(0);
  if (!input.has_rank()) return absl::OkStatus();
  if (n.known() && input[-1].known() && n.value() >= input[-1].value()) {
    return Invalid("n is ", n, ", but the last size of input is ", input[-1]);
  }
  return ctx.SetShape(Shape(DimVector(input.dims().begin(), input.dims().end() - 1)));
}

absl::Status TopKShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  ASSIGN_OR_RETURN(const Dim k,
                   ctx.num_inputs() > 1 ? CountArgument(ctx) : Dim(ctx.attrs().Int("k")));
  if (k.known() && k.value() < 0) return Invalid("k is negative: ", k);
  Shape shape = ctx.shape(0);
  if (!shape.has_rank()) return absl::OkStatus();
  if (k.known() && shape[-1].known() && k.value() > shape[-1].value()) {
    return Invalid("k is ", k, ", but the last size of input is ", shape[-1]);
  }
  shape[-1] = k;
  ctx.output(1).shape = shape;
  return ctx.SetShape(std::move(shape));
}

// How many of `size` elements ApproxTopK gives when it does not aggregate: whole tiles of a TPU,
// halved for as long as the recall is expected to hold.
absl::StatusOr<int64_t> CandidateCount(const AttrMap& attrs, int64_t size, int rank) {
  const int64_t tile = rank == 1 ? 1024 : 128;
  const int64_t k = attrs.Int("k");
  const double recall = attrs.Float("recall_target");
  const int64_t given = attrs.Int("reduction_input_size_override");
  if (size <= tile) return size;
  if (k == 1) return tile;
  if (recall == 1) return size;
  if (given >= 0 && given < size) return Invalid("reduction_input_size_override is below ", size);
  const double needed = std::clamp(static_cast<double>(1 - k) / std::log(recall),
                                   static_cast<double>(tile), static_cast<double>(size));
  const uint64_t ratio = std::max(given, size) / std::max(static_cast<uint64_t>(needed), 1UL);
  if (ratio < 2) return size;
  const uint64_t shrink = std::min(std::bit_floor(ratio), std::bit_ceil<uint64_t>(size / tile));
  const int64_t tiles = ((size - 1) / tile) + 1;
  const int64_t kept = CeilDiv(tiles, static_cast<int64_t>(shrink));
  return kept == tiles ? size : kept * tile;
}

absl::Status ApproxTopKShape(ShapeContext& ctx) {
  const AttrMap& attrs = ctx.attrs();
  const float recall = attrs.Float("recall_target");
  if (std::isnan(recall) || recall <= 0 || recall > 1) {
    return Invalid("recall_target must be above 0 and at most 1, but is ", recall);
  }
  int64_t k = attrs.Int("k");
  if (k < 0) return Invalid("k is negative: ", k);
  Shape shape = ctx.shape(0);
  if (!shape.has_rank()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(attrs.Int("reduction_dimension"), shape.rank()));
  const Dim size = shape[axis];
  const bool aggregates = attrs.Bool("aggregate_to_topk");
  if (size.known() && k > size.value()) return Invalid("k is ", k, ", but the axis has ", size);
  if (size.known() && !aggregates) {
    ASSIGN_OR_RETURN(k, CandidateCount(attrs, size.value(), shape.rank()));
  }
  shape[axis] = aggregates || size.known() ? Dim(k) : Dim();
  ctx.output(1).shape = shape;
  return ctx.SetShape(std::move(shape));
}

// The first size, which a matrix in input 0 and input 1, of `rank`, must share.
absl::StatusOr<Dim> CommonRows(const ShapeContext& ctx, int rank) {
  ASSIGN_OR_RETURN(const Shape matrix, ctx.ShapeOfRank(0, 2));
  ASSIGN_OR_RETURN(const Shape other, ctx.ShapeOfRank(1, rank));
  if (const std::optional<Dim> rows = Unify(matrix[0], other[0])) return *rows;
  return Invalid(ArgumentName(ctx, 0), " and ", ArgumentName(ctx, 1), " differ in the first size");
}

absl::Status InTopKShape(ShapeContext& ctx) {
  if (ctx.num_inputs() > 2) RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  ASSIGN_OR_RETURN(const Dim rows, CommonRows(ctx, 1));
  return ctx.SetShape({rows});
}

absl::Status BoundShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim rows, CommonRows(ctx, 2));
  return ctx.SetShape({rows, ctx.shape(1).has_rank() ? ctx.shape(1)[1] : Dim()});
}

absl::Status WhereShape(ShapeContext& ctx) {
  return ctx.SetShape({Dim(), ctx.shape(0).has_rank() ? Dim(ctx.shape(0).rank()) : Dim()});
}

absl::Status UniqueShape(ShapeContext& ctx) {
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape = Shape::OfRank(1);
  std::optional<DimVector> axes = DimVector();
  if (ctx.num_inputs() > 1) {
    ASSIGN_OR_RETURN(axes, VectorArgument(ctx, 1));
  }
  if (axes && axes->empty()) {
    ASSIGN_OR_RETURN(ctx.output(1).shape, ctx.ShapeOfRank(0, 1));
    return absl::OkStatus();
  }
  Shape shape = ctx.shape(0);
  if (!shape.has_rank()) return ctx.SetShape(shape);
  if (!axes || !axes->front().known()) return ctx.SetShape(Shape::OfRank(shape.rank()));
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(axes->front().value(), shape.rank()));
  ctx.output(1).shape = Shape{std::exchange(shape[axis], Dim())};
  return ctx.SetShape(std::move(shape));
}

absl::Status ListDiffShape(ShapeContext& ctx) {
  ctx.output(1).shape = Shape::OfRank(1);
  return ctx.SetShape(Shape::OfRank(1));
}

}  // namespace

OpSpecs IndexingOps() {
  return {
      {"GatherNd", GatherNdShape, Trait::kCompilable},
      {"ScatterNd", ScatterNdShape, Trait::kCompilable},
      {"TensorScatterUpdate", TensorScatterShape, Trait::kCompilable},
      {"TensorScatterAdd", TensorScatterShape, Trait::kCompilable},
      {"TensorScatterSub", TensorScatterShape, Trait::kCompilable},
      {"TensorScatterMin", TensorScatterShape, Trait::kCompilable},
      {"TensorScatterMax", TensorScatterShape, Trait::kCompilable},
      {"SparseToDense", SparseToDenseShape, Trait::kCompilable},
      {"ScatterNdNonAliasingAdd", TensorScatterShape, Trait::kCompilable},
      {"InplaceUpdate", RowUpdateShape, Trait::kCompilable},
      {"InplaceAdd", RowUpdateShape, Trait::kCompilable},
      {"InplaceSub", RowUpdateShape, Trait::kCompilable},
      {"NthElement", NthElementShape, Trait::kCompilable},
      {"ApproxTopK", ApproxTopKShape, Trait::kCompilable},
      {"TopK", TopKShape, Trait::kCompilable},
      {"TopKV2", TopKShape, Trait::kCompilable},
      {"InTopK", InTopKShape, Trait::kCompilable},
      {"InTopKV2", InTopKShape, Trait::kCompilable},
      {"UpperBound", BoundShape, Trait::kCompilable},
      {"LowerBound", BoundShape, Trait::kCompilable},
      {"Where", WhereShape},
      {"Unique", UniqueShape},
      {"UniqueV2", UniqueShape},
      {"UniqueWithCounts", UniqueShape},
      {"UniqueWithCountsV2", UniqueShape},
      {"ListDiff", ListDiffShape},
  };
}

}  // namespace graphopt
