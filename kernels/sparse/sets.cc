// Ops that take each innermost row of a tensor as a set.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "graph/status_macros.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

template <typename T>
struct Sets {
  Dims shape;                           // Without the last axis.
  std::map<int64_t, std::set<T>> rows;  // By their position in that shape. Empty ones are left out.
};

absl::StatusOr<Dims> ShapeOfSets(Dims shape) {
  if (shape.size() < 2)
    return Invalid("sets must have rank 2 or more, but have the shape ", Shape::Of(shape));
  shape.pop_back();
  RETURN_IF_ERROR(DenseSize(shape).status());
  return shape;
}

template <typename T>
absl::StatusOr<Sets<T>> ReadSets(const AttrMap& attrs, const TensorCall& call, int first,
                                 bool is_sparse) {
  Sets<T> sets;
  if (!is_sparse) {
    const Tensor& dense = call.input(first);
    ASSIGN_OR_RETURN(sets.shape, ShapeOfSets(dense.dims()));
    for (int64_t i = 0; i < dense.size(); ++i)
      sets.rows[i / dense.dims().back()].insert(dense.data<T>()[i]);
    return sets;
  }
  ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::Read(call, first));
  ASSIGN_OR_RETURN(sets.shape, ShapeOfSets(sparse.shape));
  RETURN_IF_ERROR(sparse.CheckBounds());
  const bool validates = attrs.Bool("validate_indices");
  for (int64_t entry = 0; entry < sparse.count(); ++entry) {
    if (validates && entry > 0 &&
        !std::ranges::lexicographical_compare(sparse.index(entry - 1), sparse.index(entry))) {
      return Invalid("indices[", entry, "] is repeated or out of order");
    }
    const int64_t row = FlatIndex(sparse.index(entry).first(sets.shape.size()), sets.shape);
    sets.rows[row].insert(sparse.values.data<T>()[entry]);
  }
  return sets;
}

template <typename T>
absl::Status Combine(std::string_view operation, Sets<T>& a, Sets<T>& b) {
  if (operation == "b-a") std::swap(a, b);
  if (operation == "union") {
    for (auto& [row, set] : b.rows) a.rows[row].merge(set);
    return absl::OkStatus();
  }
  const bool keeps_shared = operation == "intersection";
  if (!keeps_shared && operation != "a-b" && operation != "b-a") {
    return Invalid("set_operation must be a-b, b-a, intersection or union, but is ", operation);
  }
  for (auto& [row, set] : a.rows) {
    const std::set<T>& other = b.rows[row];
    std::erase_if(set, [&](const T& value) { return other.contains(value) != keeps_shared; });
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status WriteSets(const Sets<T>& sets, const TensorCall& call) {
  int64_t count = 0;
  Dims shape = sets.shape;
  shape.push_back(0);
  for (const auto& [row, set] : sets.rows) {
    count += std::ssize(set);
    shape.back() = std::max<int64_t>(shape.back(), std::ssize(set));
  }
  ASSIGN_OR_RETURN(const SparseTensor result, SparseTensor::Allocate(kDTypeOf<T>, count, shape));
  const Dims strides = DenseStrides(sets.shape);
  for (int64_t entry = 0; const auto& [row, set] : sets.rows) {
    for (int64_t column = 0; const T& value : set) {
      const std::span<int64_t> index = result.index(entry);
      for (size_t axis = 0; axis < strides.size(); ++axis)
        index[axis] = row / strides[axis] % shape[axis];
      index.back() = column++;
      result.values.data<T>()[entry++] = value;
    }
  }
  result.WriteTo(call);
  return absl::OkStatus();
}

template <typename Visit>
absl::Status ForElementType(const AttrMap& attrs, const Visit& visit) {
  absl::Status status;
  const bool is_known =
      VisitAmong<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, std::string>(
          attrs.Type("T"), [&]<typename T>() { status = visit.template operator()<T>(); });
  return is_known ? status : NoKernelFor(attrs.Type("T"));
}

// Of 2 inputs both are dense, of 4 the second is sparse, and of 6 both are.
absl::Status SetOperation(const AttrMap& attrs, const TensorCall& call) {
  return ForElementType(attrs, [&]<typename T>() -> absl::Status {
    const bool is_first_sparse = call.inputs.size() == 6;
    ASSIGN_OR_RETURN(Sets<T> a, ReadSets<T>(attrs, call, 0, is_first_sparse));
    ASSIGN_OR_RETURN(Sets<T> b,
                     ReadSets<T>(attrs, call, is_first_sparse ? 3 : 1, call.inputs.size() > 2));
    if (a.shape != b.shape)
      return Invalid("the sets come in the shapes ", Shape::Of(a.shape), " and ",
                     Shape::Of(b.shape));
    RETURN_IF_ERROR(Combine(absl::AsciiStrToLower(attrs.String("set_operation")), a, b));
    return WriteSets(a, call);
  });
}

absl::Status SetSize(const AttrMap& attrs, const TensorCall& call) {
  return ForElementType(attrs, [&]<typename T>() -> absl::Status {
    ASSIGN_OR_RETURN(const Sets<T> sets, ReadSets<T>(attrs, call, 0, /*is_sparse=*/true));
    ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kInt32, sets.shape));
    const std::span<int32_t> sizes = call.outputs[0].flat<int32_t>();
    std::ranges::fill(sizes, 0);
    for (const auto& [row, set] : sets.rows) sizes[row] = static_cast<int32_t>(set.size());
    return absl::OkStatus();
  });
}

}  // namespace

void AddSetKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"DenseToDenseSetOperation", Guarded<SetOperation>},
      {"DenseToSparseSetOperation", Guarded<SetOperation>},
      {"SetSize", Guarded<SetSize>},
      {"SparseToSparseSetOperation", Guarded<SetOperation>},
  });
}

}  // namespace graphopt
