// Ops on sparse tensors, each of which is three: indices [count, rank], values [count] and a dense
// shape [rank]. These rules also guard the kernels, which check only the indices' values.

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

struct SparseSizes {
  Dim count, rank;
};

// Also learns from the vector `input` what `size` is. `what` says what it counts.
absl::Status MatchLength(const ShapeContext& ctx, int input, Dim& size, std::string_view what) {
  ASSIGN_OR_RETURN(const Shape vector, ctx.ShapeOfRank(input, 1));
  const std::optional<Dim> common = Unify(size, vector[0]);
  if (!common) {
    return Invalid(ArgumentName(ctx, input), " has ", vector[0], " elements, but there are ", size,
                   " ", what);
  }
  size = *common;
  return absl::OkStatus();
}

// Of the sparse tensor whose three inputs start at `first`, and are `step` apart.
absl::StatusOr<SparseSizes> SparseInput(const ShapeContext& ctx, int first = 0, int step = 1) {
  ASSIGN_OR_RETURN(const Shape indices, ctx.ShapeOfRank(first, 2));
  SparseSizes sizes{indices[0], indices[1]};
  RETURN_IF_ERROR(MatchLength(ctx, first + step, sizes.count, "indices"));
  RETURN_IF_ERROR(MatchLength(ctx, first + (2 * step), sizes.rank, "axes"));
  return sizes;
}

absl::Status SetSparseResult(ShapeContext& ctx, SparseSizes sizes, int first = 0, int step = 1) {
  ctx.output(first).shape = {sizes.count, sizes.rank};
  ctx.output(first + step).shape = {sizes.count};
  ctx.output(first + (2 * step)).shape = {sizes.rank};
  return absl::OkStatus();
}

// The results of both ops that fill rows, but for the indices.
absl::Status SetFilledResults(ShapeContext& ctx, Dim count, Dim rows) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(3, 0).status());
  if (rows.known() && rows.value() < 0) return Invalid("the number of rows is negative: ", rows);
  ctx.output(1).shape = Shape::OfRank(1);
  ctx.output(2).shape = {rows};
  ctx.output(3).shape = {count};
  return absl::OkStatus();
}

absl::Status FillEmptyRowsShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx));
  if (sizes.rank.Is(0)) return Invalid("a scalar has no rows to fill");
  ASSIGN_OR_RETURN(const std::optional<DimVector> dense, VectorArgument(ctx, 2));
  ctx.output(0).shape = {Dim(), sizes.rank};
  return SetFilledResults(ctx, sizes.count, dense ? dense->front() : Dim());
}

absl::Status RaggedFillEmptyRowsShape(ShapeContext& ctx) {
  Dim count;
  for (const int input : {0, 1}) RETURN_IF_ERROR(MatchLength(ctx, input, count, "row ids"));
  RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  ASSIGN_OR_RETURN(const Dim rows, IntegerArgument(ctx, 2));
  ctx.output(0).shape = Shape::OfRank(1);
  return SetFilledResults(ctx, count, rows);
}

absl::Status FillEmptyRowsGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape places, ctx.ShapeOfRank(0, 1));
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 1).status());
  ctx.output(1).shape = Shape::Scalar();
  return ctx.SetShape(places);
}

absl::Status ReshapeShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(Shape indices, ctx.ShapeOfRank(0, 2));
  RETURN_IF_ERROR(MatchLength(ctx, 1, indices[1], "axes"));
  ASSIGN_OR_RETURN(ctx.output(1).shape, ctx.ShapeOfRank(2, 1));
  return ctx.SetShape({indices[0], ctx.output(1).shape[0]});
}

absl::Status ReorderShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx));
  ctx.output(1).shape = {sizes.count};
  return ctx.SetShape({sizes.count, sizes.rank});
}

absl::Status ConcatShape(ShapeContext& ctx) {
  const int parts = ctx.num_inputs() / 3;
  if (parts == 0) return Invalid("there is nothing to join");
  SparseSizes whole{0, Dim()};
  for (int part = 0; part < parts; ++part) {
    ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx, part, parts));
    const std::optional<Dim> rank = Unify(whole.rank, sizes.rank);
    if (!rank) return Invalid("the parts have the ranks ", whole.rank, " and ", sizes.rank);
    whole = {whole.count + sizes.count, *rank};
  }
  return SetSparseResult(ctx, whole);
}

absl::Status SliceShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(SparseSizes sizes, SparseInput(ctx));
  for (const int input : {3, 4}) RETURN_IF_ERROR(MatchLength(ctx, input, sizes.rank, "axes"));
  return SetSparseResult(ctx, {Dim(), sizes.rank});
}

absl::Status SplitShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 0).status());
  ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx, 1));
  const int parts = ctx.num_outputs() / 3;
  for (int part = 0; part < parts; ++part) {
    RETURN_IF_ERROR(SetSparseResult(ctx, {Dim(), sizes.rank}, part, parts));
  }
  return absl::OkStatus();
}

absl::Status MatMulShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(SparseInput(ctx).status());
  ASSIGN_OR_RETURN(Shape a, ShapeArgument(ctx, 2));
  if (!a.has_rank()) a = Shape::OfRank(2);
  if (a.rank() != 2) return Invalid("a must be a matrix, but has shape ", a);
  ASSIGN_OR_RETURN(Shape b, ctx.ShapeOfRank(3, 2));
  if (ctx.attrs().Bool("adjoint_a")) std::swap(a[0], a[1]);
  if (ctx.attrs().Bool("adjoint_b")) std::swap(b[0], b[1]);
  if (!Unify(a[1], b[0])) return Invalid("a has ", a[1], " columns but b has ", b[0], " rows");
  return ctx.SetShape({a[0], b[1]});
}

absl::Status DenseAddShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(SparseInput(ctx).status());
  ASSIGN_OR_RETURN(const Shape a, ShapeArgument(ctx, 2));
  const std::optional<Shape> sum = Unify(ctx.shape(3), a);
  if (!sum) return Invalid("a has shape ", a, ", but b ", ctx.shape(3));
  return ctx.SetShape(*sum);
}

// An axis may be named twice.
absl::StatusOr<Shape> Reduced(const Shape& shape, const DimVector& axes, bool keep_dims) {
  std::vector<bool> is_reduced(shape.rank());
  for (const Dim given : axes) {
    ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given.value(), shape.rank()));
    is_reduced[axis] = true;
  }
  DimVector dims;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!is_reduced[axis] || keep_dims) dims.push_back(is_reduced[axis] ? 1 : shape[axis]);
  }
  return Shape(dims);
}

// Of the forms with a dense result, and of those with a sparse one.
absl::Status ReduceShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(SparseInput(ctx).status());
  ASSIGN_OR_RETURN(const Shape dense, ShapeArgument(ctx, 2));
  ASSIGN_OR_RETURN(const std::optional<DimVector> axes, ListArgument(ctx, 3));
  Shape result;
  if (dense.has_rank() && axes && AllKnown(*axes)) {
    ASSIGN_OR_RETURN(result, Reduced(dense, *axes, ctx.attrs().Bool("keep_dims")));
  }
  if (ctx.num_outputs() == 1) return ctx.SetShape(result);
  return SetSparseResult(ctx, {Dim(), result.has_rank() ? result.rank() : Dim()});
}

absl::Status CheckCrossable(const ShapeContext& ctx, int input) {
  const DType dtype = ctx.dtype(input);
  if (dtype == DType::kInt64 || dtype == DType::kString || dtype == DType::kUnknown) {
    return absl::OkStatus();
  }
  return Invalid(ArgumentName(ctx, input), " must be i64 or string, but one is ", dtype);
}

// From input `first` on, `sparse` columns are followed by the dense ones.
absl::Status CheckColumns(const ShapeContext& ctx, int first, int sparse,
                          std::string_view sparse_types) {
  const size_t types = ctx.attrs().List(sparse_types).types.size();
  if (types != sparse) return Invalid("there are ", types, " values for ", sparse, " indices");
  for (int i = first; i < first + sparse; ++i) {
    ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx, i, sparse));
    if (!Unify(sizes.rank, 2)) return Invalid("a column must have rank 2, but has ", sizes.rank);
    RETURN_IF_ERROR(CheckCrossable(ctx, sparse + i));
  }
  for (int i = 0; i < std::ssize(ctx.attrs().List("dense_types").types); ++i) {
    RETURN_IF_ERROR(ctx.ShapeOfRank(first + (3 * sparse) + i, 2).status());
    RETURN_IF_ERROR(CheckCrossable(ctx, first + (3 * sparse) + i));
  }
  return absl::OkStatus();
}

absl::Status CrossShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckColumns(ctx, 0, static_cast<int>(ctx.attrs().Int("N")), "sparse_types"));
  return SetSparseResult(ctx, {Dim(), 2});
}

absl::Status RaggedCrossShape(ShapeContext& ctx) {
  const AttrMap& attrs = ctx.attrs();
  const std::string& order = attrs.String("input_order");
  const int ragged = static_cast<int>(attrs.List("ragged_values_types").types.size());
  const int sparse = static_cast<int>(attrs.Int("Nsparse"));
  const int64_t dense = std::ssize(attrs.List("dense_types").types);
  if (std::ranges::count(order, 'R') != ragged || std::ranges::count(order, 'S') != sparse ||
      std::ranges::count(order, 'D') != dense || std::ssize(order) != ragged + sparse + dense ||
      std::ssize(attrs.List("ragged_splits_types").types) != ragged) {
    return Invalid("input_order \"", order, "\" does not match the columns");
  }
  for (int i = 0; i < ragged; ++i) {
    RETURN_IF_ERROR(ctx.ShapeOfRank(i, 1).status());
    RETURN_IF_ERROR(CheckCrossable(ctx, i));
  }
  RETURN_IF_ERROR(CheckColumns(ctx, 2 * ragged, sparse, "sparse_values_types"));
  ctx.output(1).shape = Shape::OfRank(1);
  if (ragged > 0) {
    ASSIGN_OR_RETURN(ctx.output(1).shape, ctx.ShapeOfRank(ragged, 1));
  } else if (dense > 0 && ctx.shape(3 * sparse).has_rank()) {
    ctx.output(1).shape = {ctx.shape(3 * sparse)[0] + 1};
  }
  return ctx.SetShape(Shape::OfRank(1));
}

// Of SparseAdd, and of the ops that give no shape.
absl::Status JoinShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const SparseSizes a, SparseInput(ctx, 0));
  RETURN_IF_ERROR(SparseInput(ctx, 3).status());
  if (ctx.num_outputs() == 3) {
    RETURN_IF_ERROR(ctx.ShapeOfRank(6, 0).status());
    return SetSparseResult(ctx, {Dim(), a.rank});
  }
  ctx.output(1).shape = Shape::OfRank(1);
  return ctx.SetShape({Dim(), a.rank});
}

absl::Status NewValuesShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx));
  return ctx.SetShape({sizes.count});
}

absl::Status SparseBincountShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx));
  RETURN_IF_ERROR(ctx.ShapeOfRank(3, 0).status());
  ASSIGN_OR_RETURN(const Dim bins, IntegerArgument(ctx, 3));
  if (bins.known() && bins.value() < 0) return Invalid("size is negative: ", bins);
  ASSIGN_OR_RETURN(const Shape dense, ShapeArgument(ctx, 2));
  if (sizes.rank.Is(1)) return ctx.SetShape({bins});
  return dense.rank() < 2 ? absl::OkStatus() : ctx.SetShape({dense[0], bins});
}

absl::Status RaggedBincountShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(2, 0).status());
  ASSIGN_OR_RETURN(const Dim bins, IntegerArgument(ctx, 2));
  if (bins.known() && bins.value() < 0) return Invalid("size is negative: ", bins);
  return ctx.SetShape({Dim(), bins});
}

// For an op whose sparse result has the rank of its first operand, which may be dense or sparse.
// It takes `count` sparse tensors, from input `first` on.
template <int first, int count>
absl::Status SparseLikeFirstShape(ShapeContext& ctx) {
  Dim rank = ctx.shape(0).has_rank() ? ctx.shape(0).rank() : Dim();
  for (int input = first; input < first + (3 * count); input += 3) {
    ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx, input));
    if (input == 0) rank = sizes.rank;
  }
  return SetSparseResult(ctx, {Dim(), rank});
}

absl::Status RaggedCountShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 1).status());
  return SetSparseResult(ctx, {Dim(), 2});
}

absl::Status SetSizeShape(ShapeContext& ctx) { return SparseInput(ctx).status(); }

absl::Status CheckSerializedType(DType dtype) {
  if (dtype == DType::kString || dtype == DType::kVariant) return absl::OkStatus();
  return Invalid("serialized_sparse must be string or variant, but is ", dtype);
}

absl::Status SerializeShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckSerializedType(ctx.attrs().Type("out_type")));
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 2).status());
  for (const int input : {1, 2}) RETURN_IF_ERROR(ctx.ShapeOfRank(input, 1).status());
  return ctx.SetShape({3});
}

absl::Status SerializeManyShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckSerializedType(ctx.attrs().Type("out_type")));
  ASSIGN_OR_RETURN(const SparseSizes sizes, SparseInput(ctx));
  if (sizes.rank.Is(0) || sizes.rank.Is(1)) {
    return Invalid("the sparse tensor must have rank 2 or more, but has ", sizes.rank);
  }
  return ctx.SetShape({Dim(), 3});
}

absl::Status DeserializeShape(ShapeContext& ctx) {
  if (ctx.dtype(0) != DType::kUnknown) RETURN_IF_ERROR(CheckSerializedType(ctx.dtype(0)));
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  if (ctx.shape(0).has_rank() && !Unify(ctx.shape(0)[-1], 3)) {
    return Invalid("the last size of serialized_sparse must be 3, but is ", ctx.shape(0)[-1]);
  }
  return SetSparseResult(ctx, {});
}

// Both decoders give a sparse matrix for each path, and then the paths' scores.
absl::Status CtcShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape scores, ctx.ShapeOfRank(0, 3));
  if (scores[0].Is(0) || scores[2].Is(0)) return Invalid("inputs has no times or no classes");
  ASSIGN_OR_RETURN(const Shape lengths, ctx.ShapeOfRank(1, 1));
  const std::optional<Dim> batch = Unify(scores[1], lengths[0]);
  if (!batch) {
    return absl::FailedPreconditionError(
        absl::StrCat("there are ", lengths[0], " lengths for ", scores[1], " sequences"));
  }
  const int paths = ctx.num_outputs() / 3;
  for (int path = 0; path < paths; ++path) {
    RETURN_IF_ERROR(SetSparseResult(ctx, {Dim(), 2}, path, paths));
  }
  ctx.output(3 * paths).shape = {*batch, paths};
  return absl::OkStatus();
}

absl::Status GreedyCtcShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CtcShape(ctx));
  ASSIGN_OR_RETURN(const Shape scores, ctx.ShapeOfRank(0, 3));
  const int64_t blank = ctx.attrs().Int("blank_index");
  if (scores[2].known() && (blank < -scores[2].value() || blank >= scores[2].value())) {
    return Invalid("blank_index is ", blank, ", but there are ", scores[2], " classes");
  }
  return absl::OkStatus();
}

absl::Status BeamCtcShape(ShapeContext& ctx) {
  const int64_t paths = ctx.attrs().Int("top_paths");
  const int64_t width = ctx.attrs().Int("beam_width");
  if (paths < 1 || paths > width) {
    return Invalid("top_paths must be from 1 to beam_width, ", width, ", but is ", paths);
  }
  return CtcShape(ctx);
}

}  // namespace

OpSpecs SparseOps() {
  return {
      {"CTCBeamSearchDecoder", BeamCtcShape},
      {"CTCGreedyDecoder", GreedyCtcShape},
      {"DenseCountSparseOutput", SparseLikeFirstShape<0, 0>},
      {"DenseToDenseSetOperation", SparseLikeFirstShape<0, 0>},
      {"DenseToSparseSetOperation", SparseLikeFirstShape<1, 1>},
      {"DeserializeManySparse", DeserializeShape},
      {"DeserializeSparse", DeserializeShape},
      {"RaggedBincount", RaggedBincountShape},
      {"RaggedCountSparseOutput", RaggedCountShape},
      {"RaggedCross", RaggedCrossShape},
      {"RaggedFillEmptyRows", RaggedFillEmptyRowsShape},
      {"RaggedFillEmptyRowsGrad", FillEmptyRowsGradShape},
      {"SerializeManySparse", SerializeManyShape},
      {"SerializeSparse", SerializeShape},
      {"SetSize", SetSizeShape},
      {"SparseAdd", JoinShape},
      {"SparseBincount", SparseBincountShape},
      {"SparseConcat", ConcatShape},
      {"SparseCountSparseOutput", SparseLikeFirstShape<0, 1>},
      {"SparseCross", CrossShape},
      {"SparseCrossHashed", CrossShape},
      {"SparseCrossV2", CrossShape},
      {"SparseDenseCwiseAdd", NewValuesShape},
      {"SparseDenseCwiseDiv", NewValuesShape},
      {"SparseDenseCwiseMul", NewValuesShape},
      {"SparseFillEmptyRows", FillEmptyRowsShape},
      {"SparseFillEmptyRowsGrad", FillEmptyRowsGradShape},
      {"SparseReduceMax", ReduceShape},
      {"SparseReduceMaxSparse", ReduceShape},
      {"SparseReduceSum", ReduceShape},
      {"SparseReduceSumSparse", ReduceShape},
      {"SparseReorder", ReorderShape},
      {"SparseReshape", ReshapeShape},
      {"SparseSlice", SliceShape},
      {"SparseSoftmax", NewValuesShape},
      {"SparseSparseMaximum", JoinShape},
      {"SparseSparseMinimum", JoinShape},
      {"SparseSplit", SplitShape},
      {"SparseTensorDenseAdd", DenseAddShape},
      {"SparseTensorDenseMatMul", MatMulShape},
      {"SparseToSparseSetOperation", SparseLikeFirstShape<0, 2>},
  };
}

}  // namespace graphopt
