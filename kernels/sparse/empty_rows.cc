// Ops that give each empty row of a sparse or ragged tensor one entry, and their gradient.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "kernels/containers/items.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

// The number of entries in each row.
absl::StatusOr<Tensor> RowSizes(const SparseTensor& sparse) {
  const int64_t rows = sparse.shape[0];
  ASSIGN_OR_RETURN(Tensor sizes, ZerosOf(DType::kInt64, {rows}));
  for (int64_t entry = 0, count = sparse.count(); entry < count; ++entry) {
    const int64_t row = sparse.index(entry)[0];
    if (row < 0 || row >= rows) {
      return Invalid("entry ", entry, " is in row ", row, ", which is not in [0, ", rows, ")");
    }
    ++sizes.data<int64_t>()[row];
  }
  return sizes;
}

// A counting sort by row, so the entries of a row keep their order.
absl::Status Fill(const SparseTensor& sparse, const TensorCall& call) {
  const DType dtype = sparse.values.dtype();
  ASSIGN_OR_RETURN(const Tensor sizes, RowSizes(sparse));
  const std::span<int64_t> cursors = sizes.flat<int64_t>();  // Sizes until the loop below.
  const int64_t count = sparse.count();
  ASSIGN_OR_RETURN(
      const SparseTensor filled,
      SparseTensor::Allocate(dtype, count + std::ranges::count(cursors, 0), sparse.shape));
  ASSIGN_OR_RETURN(const Tensor was_empty, Tensor::Allocate(DType::kBool, sizes.dims()));
  ASSIGN_OR_RETURN(const Tensor places, Tensor::Allocate(DType::kInt64, {count}));
  const RowUpdate assign = RowUpdateFor(dtype, RowOp::kAssign);
  const RowLayout elements(dtype, 1);
  for (int64_t row = 0, start = 0; row < std::ssize(cursors); ++row) {
    const int64_t size = std::exchange(cursors[row], start);
    was_empty.data<bool>()[row] = size == 0;
    if (size == 0) {
      std::ranges::fill(filled.index(start), 0);
      filled.index(start)[0] = row;
      assign(call.input(3).raw(), elements.At(filled.values.raw(), start), 1);
    }
    start += std::max<int64_t>(size, 1);
  }
  for (int64_t entry = 0; entry < count; ++entry) {
    const int64_t place = cursors[sparse.index(entry)[0]]++;
    places.data<int64_t>()[entry] = place;
    std::ranges::copy(sparse.index(entry), filled.index(place).begin());
    assign(elements.At(sparse.values.raw(), entry), elements.At(filled.values.raw(), place), 1);
  }
  std::ranges::copy(std::array{filled.indices, filled.values, was_empty, places},
                    call.outputs.begin());
  return absl::OkStatus();
}

// Only the first of the dense sizes matters, so the others may be anything.
absl::Status FillSparse(const AttrMap& /*attrs*/, const TensorCall& call) {
  return Fill({call.input(0), call.input(1), call.input(2).Integers()}, call);
}

// Row ids are the indices of a sparse vector.
absl::Status FillRagged(const AttrMap& attrs, const TensorCall& call) {
  RETURN_IF_ERROR(FillSparse(attrs, call));
  call.outputs[0] = call.outputs[0].Reshaped(call.outputs[1].dims());
  return absl::OkStatus();
}

absl::Status FillGradient(const AttrMap& /*attrs*/, const TensorCall& call) {
  const std::span<const int64_t> places = call.input(0).flat<int64_t>();
  const Tensor& gradient = call.input(1);
  const DType dtype = gradient.dtype();
  const RowUpdate add = RowUpdateFor(dtype, RowOp::kAdd);
  if (add == nullptr) return NoKernelFor(dtype);
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(dtype, call.input(0).dims()));
  const RowLayout elements(dtype, 1);
  std::vector<bool> is_default(gradient.size(), true);
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] < 0 || places[i] >= std::ssize(is_default)) {
      return Invalid("reverse_index_map[", i, "] = ", places[i], " is not in [0, ",
                     is_default.size(), ")");
    }
    CopyRow(dtype, elements.At(gradient.raw(), places[i]), elements.At(call.outputs[0].raw(), i),
            1);
    is_default[places[i]] = false;
  }
  call.outputs[1] = StartOfFold(dtype, RowOp::kAdd);
  for (size_t i = 0; i < is_default.size(); ++i) {
    if (is_default[i]) add(elements.At(gradient.raw(), i), call.outputs[1].raw(), 1);
  }
  return absl::OkStatus();
}

}  // namespace

void AddEmptyRowKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"RaggedFillEmptyRows", Guarded<FillRagged>},
      {"RaggedFillEmptyRowsGrad", Guarded<FillGradient>},
      {"SparseFillEmptyRows", Guarded<FillSparse>},
      {"SparseFillEmptyRowsGrad", Guarded<FillGradient>},
  });
}

}  // namespace graphopt
