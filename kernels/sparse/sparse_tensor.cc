#include "kernels/sparse/sparse_tensor.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/str_join.h"
#include "graph/status_macros.h"
#include "kernels/cpu/rows.h"

namespace graphopt {

absl::StatusOr<SparseTensor> SparseTensor::Read(const TensorCall& call, int first, int step) {
  SparseTensor sparse{call.input(first), call.input(first + step),
                      call.input(first + (2 * step)).Integers()};
  const Tensor& indices = call.input(first);
  if (!IsIndex(indices.dtype())) return Invalid("indices must be i32 or i64, but are ", indices);
  if (indices.dtype() == DType::kInt32) {
    ASSIGN_OR_RETURN(sparse.indices, Tensor::Allocate(DType::kInt64, indices.dims()));
    std::ranges::copy(indices.flat<int32_t>(), sparse.indices.data<int64_t>());
  }
  RETURN_IF_ERROR(DenseSize(sparse.shape).status());
  return sparse;
}

absl::StatusOr<SparseTensor> SparseTensor::Allocate(DType dtype, int64_t count, Dims shape) {
  ASSIGN_OR_RETURN(Tensor indices, Tensor::Allocate(DType::kInt64, {count, std::ssize(shape)}));
  ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(dtype, {count}));
  return SparseTensor{std::move(indices), std::move(values), std::move(shape)};
}

absl::Status SparseTensor::CheckBounds() const {
  for (int64_t entry = 0, end = count(); entry < end; ++entry) {
    const std::span<const int64_t> at = index(entry);
    for (int axis = 0; axis < rank(); ++axis) {
      if (at[axis] >= 0 && at[axis] < shape[axis]) continue;
      return Invalid("indices[", entry, "] = [", absl::StrJoin(at, ","), "] is outside the shape ",
                     Shape::Of(shape));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SparseTensor> SparseTensor::Select(std::span<const int64_t> entries) const {
  ASSIGN_OR_RETURN(SparseTensor chosen, Allocate(values.dtype(), std::ssize(entries), shape));
  const RowUpdate assign = RowUpdateFor(values.dtype(), RowOp::kAssign);
  const RowLayout elements(values.dtype(), 1);
  for (int64_t i = 0; i < std::ssize(entries); ++i) {
    std::ranges::copy(index(entries[i]), chosen.index(i).begin());
    assign(elements.At(values.raw(), entries[i]), elements.At(chosen.values.raw(), i), 1);
  }
  return chosen;
}

absl::StatusOr<SparseTensor> SparseTensor::Sorted() const {
  std::vector<int64_t> order(count());
  std::iota(order.begin(), order.end(), 0);
  auto precedes = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(index(a), index(b));
  };
  if (std::ranges::is_sorted(order, precedes)) return *this;
  std::ranges::stable_sort(order, precedes);
  return Select(order);
}

void SparseTensor::WriteTo(const TensorCall& call, int first, int step) const {
  call.outputs[first] = indices;
  call.outputs[first + step] = values;
  call.outputs[first + (2 * step)] = Tensor::OfIndices(DType::kInt64, {rank()}, shape);
}

absl::StatusOr<int64_t> DenseSize(std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) return Invalid("rank ", shape.size(), " is over ", kMaxRank);
  int64_t product = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(product, size, &product)) {
      return Invalid("the shape [", absl::StrJoin(shape, ","), "] has ",
                     size < 0 ? "a negative size" : "2^63 elements or more");
    }
  }
  return product;
}

}  // namespace graphopt
