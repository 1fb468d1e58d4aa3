// Ragged tensors as variants, the form in which tf.map_fn and lists hold them.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/containers/items.h"
#include "kernels/containers/variant.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/partition.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

struct Ragged : Variant {
  Ragged(std::vector<Dims> splits, Tensor values)
      : splits(std::move(splits)), values(std::move(values)) {}

  static Tensor Handle(std::vector<Dims> splits, Tensor values) {
    return HandleOf(DType::kVariant,
                    std::make_shared<Ragged>(std::move(splits), std::move(values)));
  }
  static absl::StatusOr<const Ragged*> Of(const Tensor& handle) {
    return ObjectOf<Ragged>(handle, "a ragged tensor");
  }

  absl::StatusOr<Tensor> Plus(const Tensor& other) const override {
    ASSIGN_OR_RETURN(const Ragged* right, Of(other));
    ASSIGN_OR_RETURN(Tensor sum, AddValues(values, right->values));
    return Handle(splits, std::move(sum));
  }
  absl::StatusOr<Tensor> Zeros() const override {
    ASSIGN_OR_RETURN(Tensor zeros, ZerosLikeValue(values));
    return Handle(splits, std::move(zeros));
  }

  std::vector<Dims> splits;  // The outermost first. None is empty.
  Tensor values;
};

// `partitions` cover all of `values`.
absl::StatusOr<std::vector<Tensor>> RowsOf(std::span<const Partition> partitions,
                                           const Tensor& values) {
  const int64_t rows = partitions[0].rows();
  std::vector<std::vector<Dims>> splits(rows);
  ASSIGN_OR_RETURN(const Tensor lengths, Tensor::Allocate(DType::kInt64, {rows}));
  for (int64_t row = 0; row < rows; ++row) {
    Run items = partitions[0].Row(row);
    for (const Partition& level : partitions.subspan(1)) {
      Dims& own = splits[row].emplace_back(1, 0);
      for (int64_t item = items.begin; item < items.end; ++item)
        own.push_back(own.back() + level.Row(item).size());
      items = level.Rows(items);
    }
    lengths.data<int64_t>()[row] = items.size();
  }
  ASSIGN_OR_RETURN(std::vector<Tensor> parts, SplitRows(values, lengths));
  for (int64_t row = 0; row < rows; ++row)
    parts[row] = Ragged::Handle(std::move(splits[row]), parts[row]);
  return parts;
}

absl::Status ToVariant(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& values = *call.inputs.back();
  RETURN_IF_ERROR(CheckedByteSize(values.dtype(), values.dims()).status());
  std::vector<Partition> partitions;
  if (call.inputs.size() > 1) {
    ASSIGN_OR_RETURN(partitions, NestedSplits(call.inputs));
  }
  if (!attrs.Bool("batched_input")) {
    std::vector<Dims> splits(partitions.size());
    for (size_t i = 0; i < splits.size(); ++i)
      splits[i] = call.input(static_cast<int>(i)).Integers();
    call.outputs[0] = Ragged::Handle(std::move(splits), values);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(std::vector<Tensor> rows,
                   partitions.empty() ? Unstack(values) : RowsOf(partitions, values));
  if (partitions.empty()) {
    for (Tensor& row : rows) row = Ragged::Handle({}, row);
  }
  const Dims dims = {std::ssize(rows)};
  ASSIGN_OR_RETURN(call.outputs[0], VariantArray::Of(dims, std::move(rows)));
  return absl::OkStatus();
}

// Each axis of `dims` becomes a ragged one, before those of the parts.
absl::StatusOr<Ragged> Join(std::span<const Ragged* const> parts, const Dims& dims,
                            int64_t inner_levels, DType dtype) {
  auto values_of = [&](int64_t i) { return &parts[i]->values; };
  ASSIGN_OR_RETURN(const Dims slice,
                   parts.empty() ? Dims() : CommonSlice(Shape(), std::ssize(parts), values_of));
  std::vector<Dims> splits(dims.size() + inner_levels, Dims{0});
  for (size_t axis = 1; axis < dims.size(); ++axis) {
    const int64_t rows = ElementCount(std::span(dims).first(axis));
    for (int64_t row = 1; row <= rows; ++row) splits[axis - 1].push_back(row * dims[axis]);
  }
  std::vector<int64_t> lengths;
  for (const Ragged* part : parts) {
    lengths.push_back(part->values.dims()[0]);
    Dims& outer = splits[dims.size() - 1];
    outer.push_back(outer.back() +
                    (inner_levels == 0 ? lengths.back() : std::ssize(part->splits[0]) - 1));
    for (int64_t level = 0; level < inner_levels; ++level) {
      Dims& joined = splits[dims.size() + level];
      const int64_t offset = joined.back();
      for (const int64_t split : std::span(part->splits[level]).subspan(1))
        joined.push_back(offset + split);
    }
  }
  ASSIGN_OR_RETURN(Tensor values, ConcatItems(dtype, slice, lengths, values_of));
  return Ragged(std::move(splits), std::move(values));
}

absl::StatusOr<Tensor> SplitsTensor(DType dtype, const Dims& splits) {
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(dtype, {std::ssize(splits)}));
  for (int64_t i = 0; i < std::ssize(splits); ++i) SetIndex(dtype, tensor.raw(), i, splits[i]);
  return tensor;
}

absl::Status FromVariant(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& encoded = call.input(0);
  const DType dtype = attrs.Type("Tvalues");
  const int64_t levels = std::ssize(call.outputs) - 1;
  const int64_t inner_levels = std::max<int64_t>(levels - encoded.rank(), 0);
  const int64_t declared = attrs.Int("input_ragged_rank");
  const bool is_dense = levels == 0 && encoded.rank() == 1;
  if ((declared != -1 && declared != inner_levels) || (levels < encoded.rank() && !is_dense)) {
    return Invalid("output_ragged_rank must be input_ragged_rank plus the rank of ", encoded);
  }
  ASSIGN_OR_RETURN(const std::vector<Tensor> handles, VariantArray::ElementsOf(encoded));
  std::vector<const Ragged*> parts;
  for (const Tensor& handle : handles) {
    ASSIGN_OR_RETURN(const Ragged* part, Ragged::Of(handle));
    RETURN_IF_ERROR(CheckItemType(part->values.dtype(), dtype));
    if (std::ssize(part->splits) != inner_levels)
      return Invalid("an item has ", part->splits.size(), " ragged axes, not ", inner_levels);
    parts.push_back(part);
  }
  if (is_dense) {
    auto values_of = [&](int64_t i) { return &parts[i]->values; };
    ASSIGN_OR_RETURN(call.outputs[0], StackItems(dtype, parts.empty() ? Shape::Scalar() : Shape(),
                                                 std::ssize(parts), values_of, call.pool));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Ragged whole, encoded.rank() == 0
                                           ? *parts[0]
                                           : Join(parts, encoded.dims(), inner_levels, dtype));
  for (int64_t level = 0; level < levels; ++level) {
    ASSIGN_OR_RETURN(call.outputs[level], SplitsTensor(attrs.Type("Tsplits"), whole.splits[level]));
  }
  call.outputs.back() = whole.values;
  return absl::OkStatus();
}

}  // namespace

void AddRaggedVariantKernels(TensorKernelRegistry& registry) {
  registry.emplace("RaggedTensorFromVariant", Guarded<FromVariant>);
  registry.emplace("RaggedTensorToVariant", Guarded<ToVariant>);
}

}  // namespace graphopt
