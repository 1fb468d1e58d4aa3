// Ops that work on the entries of sparse tensors one by one, or row by row.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

double MagnitudeAt(const Tensor& values, int64_t at) {
  if (values.dtype() == DType::kComplex64) return std::abs(values.data<std::complex<float>>()[at]);
  if (values.dtype() == DType::kComplex128)
    return std::abs(values.data<std::complex<double>>()[at]);
  return std::abs(values.DoubleAt(at));
}

// Has an entry wherever either operand has one. Both are in row-major order. A sum that is smaller
// than `threshold` is left out.
absl::StatusOr<SparseTensor> Join(const TensorCall& call, RowOp op,
                                  std::optional<double> threshold) {
  ASSIGN_OR_RETURN(const SparseTensor a, SparseTensor::Read(call, 0));
  ASSIGN_OR_RETURN(const SparseTensor b, SparseTensor::Read(call, 3));
  if (a.shape != b.shape)
    return Invalid("a has shape ", Shape::Of(a.shape), ", but b ", Shape::Of(b.shape));
  const DType dtype = a.values.dtype();
  const RowUpdate update = RowUpdateFor(dtype, op);
  if (update == nullptr) return NoKernelFor(dtype);
  ASSIGN_OR_RETURN(const SparseTensor all,
                   SparseTensor::Allocate(dtype, a.count() + b.count(), a.shape));
  const Tensor zero = StartOfFold(dtype, RowOp::kAdd);
  const RowLayout elements(dtype, 1);
  std::vector<int64_t> kept;
  for (int64_t i = 0, j = 0, entry = 0; i < a.count() || j < b.count(); ++entry) {
    const bool are_both_left = i < a.count() && j < b.count();
    const bool in_a = are_both_left ? !std::ranges::lexicographical_compare(b.index(j), a.index(i))
                                    : i < a.count();
    const bool in_b =
        are_both_left ? !std::ranges::lexicographical_compare(a.index(i), b.index(j)) : !in_a;
    std::ranges::copy(in_a ? a.index(i) : b.index(j), all.index(entry).begin());
    const void* const left = in_a ? elements.At(a.values.raw(), i++) : zero.raw();
    const void* const right = in_b ? elements.At(b.values.raw(), j++) : zero.raw();
    void* const result = elements.At(all.values.raw(), entry);
    const bool is_copy = op == RowOp::kAdd && in_a != in_b;
    CopyRow(dtype, is_copy && in_b ? right : left, result, 1);
    if (!is_copy) update(right, result, 1);
    if (is_copy || !threshold || *threshold <= MagnitudeAt(all.values, entry))
      kept.push_back(entry);
  }
  return all.Select(kept);
}

absl::Status Add(const AttrMap& /*attrs*/, const TensorCall& call) {
  const Tensor& threshold = call.input(6);
  if (!IsReal(threshold.dtype())) return NoKernelFor(threshold.dtype());
  ASSIGN_OR_RETURN(const SparseTensor sum, Join(call, RowOp::kAdd, threshold.DoubleAt(0)));
  sum.WriteTo(call);
  return absl::OkStatus();
}

template <RowOp op>
absl::Status Extreme(const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(const SparseTensor result, Join(call, op, std::nullopt));
  call.outputs[0] = result.indices;
  call.outputs[1] = result.values;
  return absl::OkStatus();
}

// The dense operand is broadcast to the sparse one's shape.
template <RowOp op>
absl::Status WithDense(const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::Read(call));
  const Tensor& dense = call.input(3);
  const DType dtype = dense.dtype();
  const RowUpdate update = RowUpdateFor(dtype, op);
  if (update == nullptr) return NoKernelFor(dtype);
  const Shape shape = Shape::Of(sparse.shape);
  const std::span<const int64_t> sizes = dense.dims();
  if (Broadcast(shape, Shape::Of(sizes)) != shape ||
      !std::ranges::equal(sizes, std::span(sparse.shape).last(sizes.size()), std::less_equal()))
    return Invalid(dense, " does not broadcast to ", shape);
  RETURN_IF_ERROR(sparse.CheckBounds());
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(dtype, {sparse.count()}));
  CopyRow(dtype, sparse.values.raw(), call.outputs[0].raw(), sparse.count());
  const RowLayout elements(dtype, 1);
  for (int64_t entry = 0; entry < sparse.count(); ++entry) {
    const std::span<const int64_t> index = sparse.index(entry).last(dense.rank());
    int64_t at = 0;
    for (int axis = 0; axis < dense.rank(); ++axis) {
      at = (at * dense.dims()[axis]) + (dense.dims()[axis] == 1 ? 0 : index[axis]);
    }
    if (op == RowOp::kDiv && IsInteger(dtype) && dense.DoubleAt(at) == 0)
      return Invalid("integer division by zero");
    update(elements.At(dense.raw(), at), elements.At(call.outputs[0].raw(), entry), 1);
  }
  return absl::OkStatus();
}

// Over the entries of each innermost row. As in TensorFlow, the results are in row-major order.
absl::Status Softmax(const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(const SparseTensor given, SparseTensor::Read(call));
  if (given.rank() < 2) return Invalid("the rank must be 2 or more, but is ", given.rank());
  ASSIGN_OR_RETURN(const SparseTensor logits, given.Sorted());
  const DType dtype = logits.values.dtype();
  if (!IsFloating(dtype)) return NoKernelFor(dtype);
  std::vector<double> shares(logits.count());
  for (int64_t entry = 0; entry < logits.count(); ++entry)
    shares[entry] = logits.values.DoubleAt(entry);
  auto row_of = [&](int64_t entry) { return logits.index(entry).first(logits.rank() - 1); };
  for (int64_t begin = 0, end = 0; begin < logits.count(); begin = end) {
    while (end < logits.count() && std::ranges::equal(row_of(end), row_of(begin))) ++end;
    const std::span row = std::span(shares).subspan(begin, end - begin);
    const double largest = std::ranges::max(row);
    double sum = 0;
    for (double& share : row) sum += share = std::exp(share - largest);
    for (double& share : row) share /= sum;
  }
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(dtype, {logits.count()}));
  VisitAmong<float, double, Half, BFloat16>(dtype, [&]<typename T>() {
    std::ranges::transform(shares, call.outputs[0].data<T>(),
                           [](double share) { return T(share); });
  });
  return absl::OkStatus();
}

}  // namespace

void AddSparseElementwiseKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"SparseAdd", Guarded<Add>},
      {"SparseDenseCwiseAdd", Guarded<WithDense<RowOp::kAdd>>},
      {"SparseDenseCwiseDiv", Guarded<WithDense<RowOp::kDiv>>},
      {"SparseDenseCwiseMul", Guarded<WithDense<RowOp::kMul>>},
      {"SparseSoftmax", Guarded<Softmax>},
      {"SparseSparseMaximum", Guarded<Extreme<RowOp::kMax>>},
      {"SparseSparseMinimum", Guarded<Extreme<RowOp::kMin>>},
  });
}

}  // namespace graphopt
