#ifndef KERNELS_SPARSE_SPARSE_TENSOR_H_
#define KERNELS_SPARSE_SPARSE_TENSOR_H_

#include <span>

#include "absl/status/statusor.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

// The shapes of the three parts agree, but an index may lie outside `shape`.
struct SparseTensor {
  // From three inputs that start at `first` and are `step` apart, and that a shape rule has
  // checked.
  static absl::StatusOr<SparseTensor> Read(const TensorCall& call, int first = 0, int step = 1);
  // The indices are uninitialized, and so are values that are numbers.
  static absl::StatusOr<SparseTensor> Allocate(DType dtype, int64_t count, Dims shape);

  int64_t count() const { return values.size(); }
  int rank() const { return static_cast<int>(shape.size()); }
  std::span<int64_t> index(int64_t entry) const {
    return {indices.data<int64_t>() + (entry * rank()), shape.size()};
  }

  // That all indices lie inside `shape`.
  absl::Status CheckBounds() const;
  // A copy with these entries, in this order.
  absl::StatusOr<SparseTensor> Select(std::span<const int64_t> entries) const;
  // In row-major order. Entries with equal indices keep theirs.
  absl::StatusOr<SparseTensor> Sorted() const;
  void WriteTo(const TensorCall& call, int first = 0, int step = 1) const;

  Tensor indices;  // i64[count, rank]
  Tensor values;
  Dims shape;
};

// The elements of a dense tensor of this shape, which need not fit in memory. Refuses a negative
// size, a rank that no tensor has, and a product that overflows.
absl::StatusOr<int64_t> DenseSize(std::span<const int64_t> shape);

// The position of `index` in a dense tensor. That of one outside the tensor may wrap around.
inline int64_t FlatIndex(std::span<const int64_t> index, std::span<const int64_t> shape) {
  uint64_t flat = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) flat = (flat * shape[axis]) + index[axis];
  return static_cast<int64_t>(flat);
}

}  // namespace graphopt

#endif  // KERNELS_SPARSE_SPARSE_TENSOR_H_
