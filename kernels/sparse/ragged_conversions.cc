// Ops that turn a ragged tensor into a dense or a sparse one.

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/partition.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

struct RaggedTensor {
  // The sizes of the smallest dense tensor that holds it.
  Dims BoundingShape() const {
    Dims shape = {rows};
    for (const Partition& level : levels) shape.push_back(level.LongestRow());
    shape.insert(shape.end(), values.dims().begin() + 1, values.dims().end());
    return shape;
  }

  int64_t rows;
  std::vector<Partition> levels;
  const Tensor& values;
};

absl::Status CheckStartsAtZero(const Partition& splits) {
  const int64_t first = splits.Rows({0, 0}).begin;
  return first == 0 ? absl::OkStatus() : Invalid("row splits must start at 0, not at ", first);
}

// The inputs of RaggedTensorToTensor, whose partition types the shape rule has checked.
absl::StatusOr<RaggedTensor> ReadPartitioned(const AttrMap& attrs, const TensorCall& call) {
  constexpr int kFirstPartition = 3;
  const std::vector<std::string>& types = attrs.List("row_partition_types").strings;
  const int outermost = types[0] == "FIRST_DIM_SIZE" ? 1 : 0;
  RaggedTensor ragged{.values = call.input(1)};
  // From the inside out, as each level says how many items the one around it has.
  int64_t items = ragged.values.dims()[0];
  for (int i = static_cast<int>(types.size()) - 1; i >= outermost; --i) {
    const bool by_splits = types[i] == "ROW_SPLITS";
    const auto read = by_splits ? Partition::OfSplits : Partition::OfRowIds;
    ASSIGN_OR_RETURN(Partition level, read(call.input(kFirstPartition + i), items));
    if (by_splits) RETURN_IF_ERROR(CheckStartsAtZero(level));
    items = by_splits ? level.rows() : INT64_MAX;
    ragged.levels.insert(ragged.levels.begin(), std::move(level));
  }
  const int64_t used = ragged.levels[0].rows();
  ragged.rows = outermost == 0 ? used : call.input(kFirstPartition).Integers()[0];
  if (ragged.rows < used) {
    return Invalid("there are ", ragged.rows, " rows, but the partition has ", used);
  }
  return ragged;
}

// Fills `dense`, which is not empty, with `fill` broadcast from the last axis back.
void FillBroadcast(const Tensor& fill, const Tensor& dense) {
  const DType dtype = dense.dtype();
  if (fill.size() == 1) return FillRow(dtype, fill.raw(), dense.raw(), dense.size());
  const RowLayout elements(dtype, 1);
  const std::span<const int64_t> sizes = std::span(dense.dims()).last(fill.rank());
  const RowLayout tiles(dtype, ElementCount(sizes));
  const Dims strides = DenseStrides(fill.dims());
  for (int64_t i = 0; i < tiles.width(); ++i) {
    int64_t from = 0;
    for (int64_t axis = fill.rank() - 1, rest = i; axis >= 0; rest /= sizes[axis--]) {
      if (fill.dims()[axis] != 1) from += rest % sizes[axis] * strides[axis];
    }
    CopyRow(dtype, elements.At(fill.raw(), from), elements.At(dense.raw(), i), 1);
  }
  for (int64_t tile = 1, count = dense.size() / tiles.width(); tile < count; ++tile) {
    CopyRow(dtype, dense.raw(), tiles.At(dense.raw(), tile), tiles.width());
  }
}

// Copies as many `items` as fit into the `slice`th slice of `dense` that starts at `axis`.
void Place(const RaggedTensor& ragged, size_t axis, Run items, const Tensor& dense, int64_t slice) {
  const int64_t room = dense.dims()[axis];
  const int64_t count = std::min(items.size(), room);
  if (axis == ragged.levels.size()) {
    const RowLayout rows(dense.dtype(), ElementCount(std::span(dense.dims()).subspan(axis + 1)));
    return CopyRow(dense.dtype(), rows.At(ragged.values.raw(), items.begin),
                   rows.At(dense.raw(), slice * room), count * rows.width());
  }
  for (int64_t i = 0; i < count; ++i) {
    Place(ragged, axis + 1, ragged.levels[axis].Row(items.begin + i), dense, (slice * room) + i);
  }
}

absl::Status ToTensor(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const RaggedTensor ragged, ReadPartitioned(attrs, call));
  Dims dims = ragged.BoundingShape();
  if (call.input(0).rank() == 1) {
    const Dims wanted = call.input(0).Integers();
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (wanted[axis] >= 0) dims[axis] = wanted[axis];
    }
  }
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(ragged.values.dtype(), std::move(dims)));
  if (call.outputs[0].size() == 0) return absl::OkStatus();
  FillBroadcast(call.input(2), call.outputs[0]);
  Place(ragged, 0, {0, ragged.rows}, call.outputs[0], 0);
  return absl::OkStatus();
}

// Writes one column of the indices for each axis, from the inside out.
void WriteIndices(const RaggedTensor& ragged, const SparseTensor& sparse) {
  const int64_t count = sparse.count();
  std::vector<int64_t> items(count);  // That each entry lies in, at the level in hand.
  std::iota(items.begin(), items.end(), 0);
  int axis = sparse.rank() - 1;
  for (; axis > std::ssize(ragged.levels); --axis) {
    for (int64_t entry = 0; entry < count; ++entry) {
      sparse.index(entry)[axis] = items[entry] % sparse.shape[axis];
      items[entry] /= sparse.shape[axis];
    }
  }
  for (; axis > 0; --axis) {
    const Partition& level = ragged.levels[axis - 1];
    for (int64_t entry = 0, row = 0; entry < count; ++entry) {
      while (level.Row(row).end <= items[entry]) ++row;
      sparse.index(entry)[axis] = std::exchange(items[entry], row) - level.Row(row).begin;
    }
  }
  for (int64_t entry = 0; entry < count; ++entry) sparse.index(entry)[0] = items[entry];
}

absl::Status ToSparse(const AttrMap& /*attrs*/, const TensorCall& call) {
  RaggedTensor ragged{.values = *call.inputs.back()};
  ASSIGN_OR_RETURN(ragged.levels, NestedSplits(call.inputs));
  ragged.rows = ragged.values.dims()[0];
  for (const Partition& level : std::views::reverse(ragged.levels)) {
    RETURN_IF_ERROR(CheckStartsAtZero(level));
    const int64_t used = level.Rows({0, level.rows()}).end;
    if (used != ragged.rows) {
      return Invalid("row splits end at ", used, ", but there are ", ragged.rows, " items");
    }
    ragged.rows = level.rows();
  }
  SparseTensor sparse{.values = ragged.values.Reshaped({ragged.values.size()}),
                      .shape = ragged.BoundingShape()};
  ASSIGN_OR_RETURN(sparse.indices,
                   Tensor::Allocate(DType::kInt64, {sparse.count(), sparse.rank()}));
  WriteIndices(ragged, sparse);
  sparse.WriteTo(call);
  return absl::OkStatus();
}

}  // namespace

void AddRaggedConversionKernels(TensorKernelRegistry& registry) {
  registry.emplace("RaggedTensorToSparse", Guarded<ToSparse>);
  registry.emplace("RaggedTensorToTensor", Guarded<ToTensor>);
}

}  // namespace graphopt
