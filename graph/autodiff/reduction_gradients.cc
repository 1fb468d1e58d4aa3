// Gradients of reductions, cumulative ops and segment ops.

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {
namespace {

// `reduced` has the shape of the op's result. This gives it the reduced axes back, with size 1.
Term WithKeptDims(const Backward& op, Term reduced) {
  if (op.attrs().Bool("keep_dims")) return reduced;
  const Term x = op.x();
  const Tensor* constant_axes = op.x(1).value.constant();
  if (constant_axes == nullptr || !x.shape().has_rank()) {
    const Term axes = FromFront(op.x(1), x);
    const Term ones = Op("OnesLike", {axes});
    return Reshape(reduced, Op("DynamicStitch", {Range(RankOf(x)), axes, ShapeOf(x), ones}));
  }
  const Dims axes = constant_axes->Integers();
  const int rank = x.shape().rank();
  for (int axis = 0; axis < rank; ++axis) {
    auto is_this = [&](int64_t given) { return given == axis || given == axis - rank; };
    if (std::ranges::any_of(axes, is_this)) reduced = ExpandDims(reduced, axis);
  }
  return reduced;
}

// 1 where `a` equals `b`, and else 0.
Term Indicator(Term a, Term b) { return Cast(Op("Equal", {a, b}), a.dtype()); }

Term Spread(const Backward& op, Term reduced) {
  return Op("BroadcastTo", {WithKeptDims(op, reduced), ShapeOf(op.x())});
}

Terms SumGrad(const Backward& op) { return {Spread(op, op.dy())}; }

Terms MeanGrad(const Backward& op) {
  const Term results = Op("Maximum", {CountOf(op.dy()), op.builder().Int(1)});
  const Term count = Op("FloorDiv", {CountOf(op.x()), results});
  return {Spread(op, op.dy() / Cast(count, op.dy().dtype()))};
}

Terms EuclideanNormGrad(const Backward& op) {
  return {op.x() * WithKeptDims(op, op.dy() / op.y())};
}

// Equal extremes share the gradient.
Terms ExtremeGrad(const Backward& op) {
  const Term chosen = Indicator(op.x(), WithKeptDims(op, op.y()));
  return {chosen / Sum(chosen, op.x(1), /*keep_dims=*/true) * WithKeptDims(op, op.dy())};
}

// The product of the other elements. Zeros are counted apart, as they cannot be divided out.
Terms ProdGrad(const Backward& op) {
  const Term zero = Number(0, op.x());
  const Term is_zero = Indicator(op.x(), zero);
  const Term nonzero = op.x() + is_zero;
  const Term product = Op("Prod", {nonzero, op.x(1)}, {{"keep_dims", true}});
  const Term other_zeros = Sum(is_zero, op.x(1), /*keep_dims=*/true) - is_zero;
  return {WithKeptDims(op, op.dy()) * Where(Op("Equal", {other_zeros, zero}), product / nonzero)};
}

Term CumsumBackwards(const Backward& op, Term x) {
  return op.Like("Cumsum", {x, op.x(1)}, {{"reverse", !op.attrs().Bool("reverse")}});
}

Terms CumsumGrad(const Backward& op) { return {CumsumBackwards(op, op.dy())}; }

// A zero gets its gradient from the products in which it is the only one.
Terms CumprodGrad(const Backward& op) {
  const Term is_zero = Indicator(op.x(), Number(0, op.x()));
  const Term nonzero = op.x() + is_zero;
  const Term one_zero = Indicator(op.Like("Cumsum", {is_zero, op.x(1)}), Number(1, op.x()));
  const Term rest = op.Like("Cumprod", {nonzero, op.x(1)}) * one_zero;
  return {CumsumBackwards(op, op.dy() * op.y()) / nonzero +
          CumsumBackwards(op, op.dy() * rest) * is_zero};
}

// The sum of dy * exp(x - y) over the results that an element enters, for the positive dy only.
Term PositiveLogsumexpPart(const Backward& op, Term dy) {
  const Term nothing = Number(-std::numeric_limits<double>::infinity(), dy);
  const Term logs =
      Op("SelectV2", {Op("LessEqual", {dy, Number(0, dy)}), nothing, Op("Log", {dy}) - op.y()});
  const AttrMap backwards = {{"reverse", !op.attrs().Bool("reverse")}};
  return Op("Exp", {op.x() + op.Like("CumulativeLogsumexp", {logs, op.x(1)}, backwards)});
}

Terms CumulativeLogsumexpGrad(const Backward& op) {
  return {PositiveLogsumexpPart(op, op.dy()) - PositiveLogsumexpPart(op, -op.dy())};
}

// Equal elements share the gradient.
Terms NthElementGrad(const Backward& op) {
  const Term chosen = Indicator(op.x(), ExpandDims(op.y(), -1));
  return {chosen * ExpandDims(op.dy() / Sum(chosen, op.builder().Int(-1)), -1)};
}

// For each element of the data, that of its segment. Negative ids, which are dropped, get zero.
Term OfOwnSegment(const Backward& op, Term by_segment) {
  Builder& b = op.builder();
  const Term ids = op.x(1);
  const Term zero_row = Op("ZerosLike", {Sum(by_segment, b.Int(0), /*keep_dims=*/true)});
  const Term rows = Op("ConcatV2", {zero_row, by_segment, b.Int(0)});
  return Op("GatherV2", {rows, Op("Maximum", {ids + 1, Number(0, ids)}), b.Int(0)});
}

Term SegmentTotals(const Backward& op, Term data) {
  return Op("UnsortedSegmentSum", {data, op.x(1), SizeOf(op.dy(), 0)});
}

Terms SegmentSumGrad(const Backward& op) { return {OfOwnSegment(op, op.dy())}; }

// Shares each segment's gradient evenly among its elements with a weight of 1.
Terms Share(const Backward& op, Term weights) {
  return {weights * OfOwnSegment(op, Op("DivNoNan", {op.dy(), SegmentTotals(op, weights)}))};
}

Terms SegmentMeanGrad(const Backward& op) { return Share(op, Op("OnesLike", {op.x()})); }

Terms SegmentExtremeGrad(const Backward& op) {
  return Share(op, Indicator(op.x(), OfOwnSegment(op, op.y())));
}

Terms SegmentProdGrad(const Backward& op) {
  const Term zero = Number(0, op.x());
  const Term is_zero = Indicator(op.x(), zero);
  Terms inputs = op.xs();
  const Term nonzero = inputs[0] = op.x() + is_zero;
  const Term weighted = op.dy() * Op(op.node().op().name, inputs);
  const Term other_zeros = OfOwnSegment(op, SegmentTotals(op, is_zero)) - is_zero;
  return {Where(Op("Equal", {other_zeros, zero}), OfOwnSegment(op, weighted) / nonzero)};
}

Terms SparseSegmentGrad(const Backward& op) {
  const std::string_view fold = absl::StripSuffix(op.node().op().name, "WithNumSegments");
  return {Op(absl::StrCat(fold, "Grad"), {op.dy(), op.x(1), op.x(2), SizeOf(op.x(), 0)})};
}

Terms TopKGrad(const Backward& op) {
  Builder& b = op.builder();
  const Term width = SizeOf(op.x(), -1);
  const Term outer_sizes = Prefix(ShapeOf(op.x()), -1);
  const Term rows = Reshape(Range(Op("Prod", {outer_sizes, b.Int(0)})), outer_sizes);
  const Term positions = ExpandDims(rows * width, -1) + Cast(op.y(1), DType::kInt32);
  const Term flat = Op("UnsortedSegmentSum", {op.dy(), positions, CountOf(op.x())});
  return {Reshape(flat, ShapeOf(op.x()))};
}

}  // namespace

GradientRules ReductionGradients() {
  return {
      {"Cumprod", CumprodGrad},
      {"Cumsum", CumsumGrad},
      {"CumulativeLogsumexp", CumulativeLogsumexpGrad},
      {"EuclideanNorm", EuclideanNormGrad},
      {"Max", ExtremeGrad},
      {"Mean", MeanGrad},
      {"Min", ExtremeGrad},
      {"NthElement", NthElementGrad},
      {"Prod", ProdGrad},
      {"SegmentMax", SegmentExtremeGrad},
      {"SegmentMean", SegmentMeanGrad},
      {"SegmentMin", SegmentExtremeGrad},
      {"SegmentProd", SegmentProdGrad},
      {"SegmentSum", SegmentSumGrad},
      {"SegmentMaxV2", SegmentExtremeGrad},
      {"SegmentMinV2", SegmentExtremeGrad},
      {"SegmentProdV2", SegmentProdGrad},
      {"SegmentSumV2", SegmentSumGrad},
      {"SparseSegmentMean", SparseSegmentGrad},
      {"SparseSegmentMeanWithNumSegments", SparseSegmentGrad},
      {"SparseSegmentSqrtN", SparseSegmentGrad},
      {"SparseSegmentSqrtNWithNumSegments", SparseSegmentGrad},
      {"SparseSegmentSum", SparseSegmentGrad},
      {"SparseSegmentSumWithNumSegments", SparseSegmentGrad},
      {"Sum", SumGrad},
      {"TopK", TopKGrad},
      {"TopKV2", TopKGrad},
      {"UnsortedSegmentMax", SegmentExtremeGrad},
      {"UnsortedSegmentMin", SegmentExtremeGrad},
      {"UnsortedSegmentProd", SegmentProdGrad},
      {"UnsortedSegmentSum", SegmentSumGrad},
  };
}

}  // namespace graphopt::autodiff
