#ifndef KERNELS_CONTAINERS_ITEMS_H_
#define KERNELS_CONTAINERS_ITEMS_H_

// What the tensor kernels of this folder share: checks of inputs, and taking tensors apart and
// putting them together along their first axis.

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/shape.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

// A vector of i32 or i64, which must be able to hold the `values`.
absl::StatusOr<Tensor> IndexVector(DType dtype, std::span<const int64_t> values);

// `name` is that of the argument.
absl::Status CheckRank(const Tensor& tensor, int rank, std::string_view name);
absl::StatusOr<int32_t> Int32Scalar(const Tensor& tensor, std::string_view name);
// That a container of `held` items is used for them.
absl::Status CheckItemType(DType held, DType given);
absl::Status CheckItemShape(const Shape& held, const Dims& given);
// What two descriptions of the items' shape say together.
absl::StatusOr<Shape> MergeItemShapes(const Shape& a, const Shape& b);

absl::StatusOr<Tensor> ZerosOf(DType dtype, Dims dims);
// The sum of two tensors of one dtype and shape.
absl::StatusOr<Tensor> AddItems(const Tensor& a, const Tensor& b);

// What the limit on a tensor allows. Unset items count too, as some ops go through them all.
int64_t MostItemsOfList();

// The slices of `whole`, which share its memory.
absl::StatusOr<std::vector<Tensor>> Unstack(const Tensor& whole);
// The same, with one slice for each element of the vector `indices`.
absl::StatusOr<std::vector<Tensor>> UnstackFor(const Tensor& whole, const Tensor& indices);
// Runs of slices, as many in each as the i64 vector `lengths` says.
absl::StatusOr<std::vector<Tensor>> SplitRows(const Tensor& whole, const Tensor& lengths);

// Gives each item in turn. Null stands for zeros.
using ItemSource = absl::FunctionRef<const Tensor*(int64_t)>;

// Stacks `count` items, whose shape `shape` and the items themselves must decide.
absl::StatusOr<Tensor> StackItems(DType dtype, Shape shape, int64_t count, ItemSource item,
                                  ThreadPool& pool);
// What `slice` and the items, which must not be scalars, say of the shape of their slices.
absl::StatusOr<Dims> CommonSlice(Shape slice, int64_t count, ItemSource item);
// Joins items of `lengths[i]` slices each.
absl::StatusOr<Tensor> ConcatItems(DType dtype, Dims slice, std::span<const int64_t> lengths,
                                   ItemSource item);

}  // namespace graphopt

#endif  // KERNELS_CONTAINERS_ITEMS_H_
