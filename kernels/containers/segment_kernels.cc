// Ops that fold rows by sorted segment ids: all rows, or in the sparse forms those that indices
// name.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/shape.h"
#include "graph/status_macros.h"
#include "kernels/containers/items.h"
#include "kernels/containers/kernels.h"
#include "kernels/cpu/rows.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

void DivideRow(DType dtype, void* row, int64_t count, double divisor) {
  if (IsComplex(dtype)) {
    dtype = dtype == DType::kComplex64 ? DType::kFloat : DType::kDouble;
    count *= 2;
  }
  VisitReal(dtype, [&]<typename T>() {
    using Integer = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    using Wide = std::conditional_t<std::is_integral_v<T>, Integer, Computed<T>>;
    for (T& sum : std::span(static_cast<T*>(row), count)) {
      sum = static_cast<T>(static_cast<Wide>(sum) / static_cast<Wide>(divisor));
    }
  });
}

absl::StatusOr<Dims> SortedIds(const Tensor& tensor) {
  if (!IsIndex(tensor.dtype())) return NoKernelFor(tensor.dtype());
  RETURN_IF_ERROR(CheckRank(tensor, 1, "segment_ids"));
  Dims ids = tensor.Integers();
  if (!std::ranges::is_sorted(ids)) return Invalid("segment_ids are not increasing");
  if (!ids.empty() && (ids.front() < 0 || ids.back() == INT64_MAX)) {
    return Invalid("segment_ids from ", ids.front(), " to ", ids.back(), " are out of range");
  }
  return ids;
}

// What a segment's sum is divided by.
enum class Divisor { kNone, kCount, kRootOfCount };

double ValueOf(Divisor divisor, int64_t count) {
  return divisor == Divisor::kCount ? count : std::sqrt(count);
}

// Row `rows[i]` of some data belongs to segment `ids[i]`.
struct Members {
  Dims rows;
  Dims ids;
};

absl::Status CheckBelow(const Dims& indices, int64_t limit, std::string_view name) {
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= limit) {
      return Invalid(name, "[", i, "] = ", indices[i], " is not in [0, ", limit, ")");
    }
  }
  return absl::OkStatus();
}

// `count` rows like those of `data`, filled with the scalar `start`.
absl::StatusOr<Tensor> NewRows(const Tensor& data, int64_t count, const Tensor& start) {
  Dims dims = data.dims();
  dims[0] = count;
  ASSIGN_OR_RETURN(Tensor rows, Tensor::Allocate(data.dtype(), dims));
  FillRow(data.dtype(), start.raw(), rows.raw(), rows.size());
  return rows;
}

// The ids are sorted. A segment with no rows is 1 in a product, and otherwise 0.
absl::StatusOr<Tensor> Fold(const Tensor& data, const Members& members, int64_t segments, RowOp op,
                            Divisor divisor) {
  const DType dtype = data.dtype();
  const RowUpdate update = RowUpdateFor(dtype, op);
  if (update == nullptr) return NoKernelFor(dtype);
  ASSIGN_OR_RETURN(
      Tensor result,
      NewRows(data, segments, StartOfFold(dtype, op == RowOp::kMul ? op : RowOp::kAdd)));
  const RowLayout rows(dtype, DenseStrides(data.dims())[0]);
  const Dims& ids = members.ids;
  for (size_t begin = 0, end = 0; begin < ids.size(); begin = end) {
    void* const to = rows.At(result.raw(), ids[begin]);
    CopyRow(dtype, rows.At(data.raw(), members.rows[begin]), to, rows.width());
    for (end = begin + 1; end < ids.size() && ids[end] == ids[begin]; ++end) {
      update(rows.At(data.raw(), members.rows[end]), to, rows.width());
    }
    if (divisor != Divisor::kNone)
      DivideRow(dtype, to, rows.width(), ValueOf(divisor, end - begin));
  }
  return result;
}

int64_t CountOfSegments(const Dims& sorted_ids) {
  return sorted_ids.empty() ? 0 : sorted_ids.back() + 1;
}

absl::Status FoldAllRows(const TensorCall& call, RowOp op, Divisor divisor) {
  const Tensor& data = call.input(0);
  Members members;
  ASSIGN_OR_RETURN(members.ids, SortedIds(call.input(1)));
  if (data.rank() == 0 || data.dims()[0] != std::ssize(members.ids)) {
    return Invalid("the shape of data, ", data, ", does not start with that of ", call.input(1));
  }
  members.rows.resize(members.ids.size());
  std::iota(members.rows.begin(), members.rows.end(), 0);
  ASSIGN_OR_RETURN(call.outputs[0], Fold(data, members, CountOfSegments(members.ids), op, divisor));
  return absl::OkStatus();
}

template <RowOp op, Divisor divisor = Divisor::kNone>
absl::Status Segments(const TensorCall& call) {
  return FoldAllRows(call, op, divisor);
}

// Checks the shapes of the first three inputs of a sparse op, but not their values.
absl::StatusOr<Members> ChosenMembers(const TensorCall& call) {
  const Tensor& indices = call.input(1);
  const Tensor& ids = call.input(2);
  if (call.input(0).rank() == 0) return Invalid("the data must not be a scalar");
  if (!IsIndex(indices.dtype()) || !IsIndex(ids.dtype()) || indices.rank() != 1 ||
      indices.dims() != ids.dims()) {
    return Invalid("indices and segment_ids must be index vectors of one size, but are ", indices,
                   " and ", ids);
  }
  return Members{indices.Integers(), ids.Integers()};
}

// The fourth input of a sparse op.
absl::StatusOr<int64_t> RowsOfResult(const TensorCall& call) {
  const Tensor& count = call.input(3);
  if (!IsIndex(count.dtype()) || count.rank() != 0) {
    return Invalid("the result's first size must be a scalar index, but is ", count);
  }
  const int64_t rows = count.Integers()[0];
  if (rows < 0) return Invalid("the result's first size is negative: ", rows);
  return rows;
}

template <Divisor divisor>
absl::Status SparseSegments(const TensorCall& call) {
  ASSIGN_OR_RETURN(const Members members, ChosenMembers(call));
  RETURN_IF_ERROR(SortedIds(call.input(2)).status());
  ASSIGN_OR_RETURN(const int64_t segments,
                   call.inputs.size() > 3 ? RowsOfResult(call) : CountOfSegments(members.ids));
  RETURN_IF_ERROR(CheckBelow(members.ids, segments, "segment_ids"));
  RETURN_IF_ERROR(CheckBelow(members.rows, call.input(0).dims()[0], "indices"));
  ASSIGN_OR_RETURN(call.outputs[0], Fold(call.input(0), members, segments, RowOp::kAdd, divisor));
  return absl::OkStatus();
}

// Gives the distinct ones of `rows` in order, and replaces each by its place among those.
Dims Renumber(Dims& rows) {
  Dims distinct = rows;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (int64_t& row : rows) row = std::ranges::lower_bound(distinct, row) - distinct.begin();
  return distinct;
}

// Adds each segment's share to the rows that it was made of. The ids may be in any order. The V2
// forms leave out the rows that no index names, and have the others' indices as a second result.
absl::Status SpreadToRows(const TensorCall& call, Divisor divisor) {
  const Tensor& gradient = call.input(0);
  const DType dtype = gradient.dtype();
  if (!IsFloating(dtype)) return NoKernelFor(dtype);
  ASSIGN_OR_RETURN(Members members, ChosenMembers(call));
  ASSIGN_OR_RETURN(int64_t count, RowsOfResult(call));
  RETURN_IF_ERROR(CheckBelow(members.ids, gradient.dims()[0], "segment_ids"));
  RETURN_IF_ERROR(CheckBelow(members.rows, count, "indices"));
  if (call.outputs.size() > 1) {
    const Dims distinct = Renumber(members.rows);
    count = std::ssize(distinct);
    const DType index_type = call.input(1).dtype();
    ASSIGN_OR_RETURN(call.outputs[1], Tensor::Allocate(index_type, {count}));
    for (int64_t i = 0; i < count; ++i) SetIndex(index_type, call.outputs[1].raw(), i, distinct[i]);
  }
  const Tensor zero = StartOfFold(dtype, RowOp::kAdd);
  ASSIGN_OR_RETURN(call.outputs[0], NewRows(gradient, count, zero));
  ASSIGN_OR_RETURN(const Tensor share, NewRows(gradient, 1, zero));
  absl::flat_hash_map<int64_t, int64_t> sizes;
  for (const int64_t id : members.ids) ++sizes[id];
  const RowUpdate add = RowUpdateFor(dtype, RowOp::kAdd);
  const RowLayout rows(dtype, share.size());
  for (size_t i = 0; i < members.ids.size(); ++i) {
    CopyRow(dtype, rows.At(gradient.raw(), members.ids[i]), share.raw(), rows.width());
    if (divisor != Divisor::kNone) {
      DivideRow(dtype, share.raw(), rows.width(), ValueOf(divisor, sizes[members.ids[i]]));
    }
    add(share.raw(), rows.At(call.outputs[0].raw(), members.rows[i]), rows.width());
  }
  return absl::OkStatus();
}

template <Divisor divisor>
absl::Status SparseGradient(const TensorCall& call) {
  return SpreadToRows(call, divisor);
}

}  // namespace

void AddSortedSegmentKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"SegmentSum", Plain<Segments<RowOp::kAdd>>},
      {"SegmentMean", Plain<Segments<RowOp::kAdd, Divisor::kCount>>},
      {"SegmentProd", Plain<Segments<RowOp::kMul>>},
      {"SegmentMax", Plain<Segments<RowOp::kMax>>},
      {"SegmentMin", Plain<Segments<RowOp::kMin>>},
      {"SparseSegmentSum", Plain<SparseSegments<Divisor::kNone>>},
      {"SparseSegmentSumWithNumSegments", Plain<SparseSegments<Divisor::kNone>>},
      {"SparseSegmentSumGrad", Plain<SparseGradient<Divisor::kNone>>},
      {"SparseSegmentSumGradV2", Plain<SparseGradient<Divisor::kNone>>},
      {"SparseSegmentMean", Plain<SparseSegments<Divisor::kCount>>},
      {"SparseSegmentMeanWithNumSegments", Plain<SparseSegments<Divisor::kCount>>},
      {"SparseSegmentMeanGrad", Plain<SparseGradient<Divisor::kCount>>},
      {"SparseSegmentMeanGradV2", Plain<SparseGradient<Divisor::kCount>>},
      {"SparseSegmentSqrtN", Plain<SparseSegments<Divisor::kRootOfCount>>},
      {"SparseSegmentSqrtNWithNumSegments", Plain<SparseSegments<Divisor::kRootOfCount>>},
      {"SparseSegmentSqrtNGrad", Plain<SparseGradient<Divisor::kRootOfCount>>},
      {"SparseSegmentSqrtNGradV2", Plain<SparseGradient<Divisor::kRootOfCount>>},
  });
}

}  // namespace graphopt
