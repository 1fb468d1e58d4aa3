// Ops that select or group elements, so that the values decide the sizes of their results.

#include <algorithm>
#include <complex>
#include <string>
#include <vector>

#include "graph/shape_context.h"
#include "kernels/containers/items.h"
#include "kernels/containers/kernels.h"
#include "kernels/cpu/order_keys.h"
#include "kernels/cpu/rows.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

using Positions = std::vector<int64_t>;

// The slices of `whole` at `positions` along `axis`.
absl::StatusOr<Tensor> Take(const Tensor& whole, int axis, const Positions& positions) {
  Dims dims = whole.dims();
  const int64_t size = std::exchange(dims[axis], std::ssize(positions));
  ASSIGN_OR_RETURN(Tensor taken, Tensor::Allocate(whole.dtype(), dims));
  const RowLayout rows(whole.dtype(), DenseStrides(dims)[axis]);
  const RowUpdate assign = RowUpdateFor(whole.dtype(), RowOp::kAssign);
  const int64_t count = taken.size() / std::max<int64_t>(rows.width(), 1);
  for (int64_t block = 0, row = 0; row < count; ++block) {
    for (const int64_t position : positions) {
      assign(rows.At(whole.raw(), (block * size) + position), rows.At(taken.raw(), row++),
             rows.width());
    }
  }
  return taken;
}

template <typename T>
void FindNonzero(const Tensor& input, Positions& found) {
  using Compared = std::conditional_t<sizeof(T) == 2 && std::is_class_v<T>, float, T>;
  const std::span<const T> values = input.flat<T>();
  for (size_t i = 0; i < values.size(); ++i) {
    if (static_cast<Compared>(values[i]) != Compared()) found.push_back(i);
  }
}

absl::Status Where(const TensorCall& call) {
  const Tensor& input = call.input(0);
  Positions found;
  if (input.dtype() == DType::kComplex64) {
    FindNonzero<std::complex<float>>(input, found);
  } else if (input.dtype() == DType::kComplex128) {
    FindNonzero<std::complex<double>>(input, found);
  } else if (!VisitReal(input.dtype(), [&]<typename T>() { FindNonzero<T>(input, found); })) {
    return NoKernelFor(input.dtype());
  }
  ASSIGN_OR_RETURN(call.outputs[0],
                   Tensor::Allocate(DType::kInt64, {std::ssize(found), input.rank()}));
  auto* index = call.outputs[0].data<int64_t>();
  for (int64_t position : found) {
    for (int axis = input.rank() - 1; axis >= 0; position /= input.dims()[axis--]) {
      index[axis] = position % input.dims()[axis];
    }
    index += input.rank();
  }
  return absl::OkStatus();
}

// Numbers texts from 0, in the order in which they first appear. They must outlive it.
class Numbering {
 public:
  int64_t Of(std::string_view text) {
    return numbers_.try_emplace(text, numbers_.size()).first->second;
  }
  int64_t Of(std::span<const uint64_t> keys) {
    return Of(std::string_view(reinterpret_cast<const char*>(keys.data()), keys.size_bytes()));
  }

 private:
  absl::flat_hash_map<std::string_view, int64_t> numbers_;
};

// A key for each element of these tensors, of one dtype. Keys are equal where elements are, so
// that of each NaN is its own.
absl::StatusOr<std::vector<uint64_t>> EqualityKeys(std::span<const Tensor* const> tensors) {
  const DType dtype = tensors[0]->dtype();
  if (dtype != DType::kString && !IsReal(dtype)) return NoKernelFor(dtype);
  std::vector<uint64_t> keys;
  Numbering strings;
  for (const Tensor* tensor : tensors) {
    if (dtype == DType::kString) {
      for (const std::string& text : tensor->flat<std::string>()) keys.push_back(strings.Of(text));
    } else {
      keys.resize(keys.size() + tensor->size());
      WriteOrderKeys(dtype, tensor->raw(), std::span(keys).last(tensor->size()));
    }
  }
  if (IsFloating(dtype)) {
    for (size_t i = 0; i < keys.size(); ++i) keys[i] -= keys[i] == kNanKey ? i : 0;
  }
  return keys;
}

// For each slice of the first input along `axis`, the number of its class of equal slices.
absl::StatusOr<Positions> ClassesOfSlices(const TensorCall& call, int axis) {
  ASSIGN_OR_RETURN(std::vector<uint64_t> keys, EqualityKeys(call.inputs.first(1)));
  const Dims& dims = call.input(0).dims();
  const int64_t size = dims[axis];
  RETURN_IF_ERROR(CheckedByteSize(DType::kInt64, Dims{size}).status());
  const int64_t width = std::ssize(keys) / std::max<int64_t>(size, 1);
  const int64_t inner = DenseStrides(dims)[axis];
  if (width > inner) {  // Makes the keys of each slice adjacent.
    const std::vector<uint64_t> given = keys;
    for (int64_t row = 0; row * inner < std::ssize(keys); ++row) {
      std::copy_n(&given[row * inner], inner, &keys[(row % size * width) + (row / size * inner)]);
    }
  }
  Numbering numbering;
  Positions classes(size);
  for (int64_t i = 0; i < size; ++i) {
    classes[i] = numbering.Of(std::span<const uint64_t>(keys).subspan(i * width, width));
  }
  return classes;
}

absl::StatusOr<int> UniqueAxis(const TensorCall& call) {
  if (call.inputs.size() > 1) {
    const Tensor& axis = call.input(1);
    if (!IsIndex(axis.dtype()) || axis.rank() != 1 || axis.size() > 1) {
      return Invalid("axis must be a vector of at most one index, but is ", axis);
    }
    if (axis.size() == 1) return NormalizeAxis(axis.Integers()[0], call.input(0).rank());
  }
  RETURN_IF_ERROR(CheckRank(call.input(0), 1, "x"));
  return 0;
}

absl::Status Unique(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const int axis, UniqueAxis(call));
  ASSIGN_OR_RETURN(const Positions classes, ClassesOfSlices(call, axis));
  Positions firsts;
  Positions counts;
  for (size_t i = 0; i < classes.size(); ++i) {
    if (classes[i] == std::ssize(firsts)) {
      firsts.push_back(i);
      counts.push_back(0);
    }
    ++counts[classes[i]];
  }
  ASSIGN_OR_RETURN(call.outputs[0], Take(call.input(0), axis, firsts));
  for (size_t i = 1; i < call.outputs.size(); ++i) {
    ASSIGN_OR_RETURN(call.outputs[i],
                     IndexVector(attrs.Type("out_idx"), i == 1 ? classes : counts));
  }
  return absl::OkStatus();
}

absl::Status ListDiff(const AttrMap& attrs, const TensorCall& call) {
  RETURN_IF_ERROR(CheckRank(call.input(0), 1, "x"));
  RETURN_IF_ERROR(CheckRank(call.input(1), 1, "y"));
  ASSIGN_OR_RETURN(const std::vector<uint64_t> keys, EqualityKeys(call.inputs));
  const int64_t size = call.input(0).size();
  Numbering numbering;
  auto number = [&](int64_t i) { return numbering.Of(std::span(keys).subspan(i, 1)); };
  int64_t excluded = 0;  // The elements of y get the lowest numbers.
  for (int64_t i = size; i < std::ssize(keys); ++i) excluded = std::max(excluded, number(i) + 1);
  Positions kept;
  for (int64_t i = 0; i < size; ++i) {
    if (number(i) >= excluded) kept.push_back(i);
  }
  ASSIGN_OR_RETURN(call.outputs[0], Take(call.input(0), 0, kept));
  ASSIGN_OR_RETURN(call.outputs[1], IndexVector(attrs.Type("out_idx"), kept));
  return absl::OkStatus();
}

// `data` with one first axis in the place of those of `ids`.
absl::StatusOr<Tensor> SlicesFor(const Tensor& data, const Tensor& ids) {
  if (ids.rank() > data.rank() ||
      !std::equal(ids.dims().begin(), ids.dims().end(), data.dims().begin())) {
    return Invalid("the shape of data, ", data, ", does not start with that of ", ids);
  }
  Dims dims(data.dims().begin() + ids.rank(), data.dims().end());
  dims.insert(dims.begin(), ids.size());
  return data.Reshaped(std::move(dims));
}

absl::Status DynamicPartition(const TensorCall& call) {
  ASSIGN_OR_RETURN(const Tensor slices, SlicesFor(call.input(0), call.input(1)));
  std::vector<Positions> members(call.outputs.size());
  int64_t position = 0;
  for (const int32_t part : call.input(1).flat<int32_t>()) {
    if (part < 0 || part >= std::ssize(members)) {
      return Invalid("partition ", part, " is not in [0, ", members.size(), ")");
    }
    members[part].push_back(position++);
  }
  for (size_t part = 0; part < members.size(); ++part) {
    ASSIGN_OR_RETURN(call.outputs[part], Take(slices, 0, members[part]));
  }
  return absl::OkStatus();
}

}  // namespace

void AddSelectionKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"Where", Plain<Where>},
      {"Unique", WithAttrs<Unique>},
      {"UniqueV2", WithAttrs<Unique>},
      {"UniqueWithCounts", WithAttrs<Unique>},
      {"UniqueWithCountsV2", WithAttrs<Unique>},
      {"ListDiff", WithAttrs<ListDiff>},
      {"DynamicPartition", Plain<DynamicPartition>},
  });
}

}  // namespace graphopt
