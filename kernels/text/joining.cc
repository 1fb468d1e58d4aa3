// Ops that join strings: of several tensors, along axes, or by segment.

#include <algorithm>

#include "graph/shape_context.h"
#include "kernels/containers/items.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/kernels.h"
#include "kernels/text/strings.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

absl::Status StringJoin(const AttrMap& attrs, const TensorCall& call) {
  const std::string& separator = attrs.String("separator");
  Dims dims;
  for (const Tensor* input : call.inputs) {
    if (dims.empty()) dims = input->dims();
    if (input->rank() > 0 && input->dims() != dims) {
      return Invalid("an input is ", *input, ", but must be a scalar or ", Shape::Of(dims));
    }
  }
  const double count = ElementCount(dims);
  double bytes = count * separator.size() * (std::ssize(call.inputs) - 1);
  for (const Tensor* input : call.inputs) {
    bytes += TextSize(StringsOf(*input)) * (input->rank() == 0 ? count : 1);
  }
  RETURN_IF_ERROR(CheckTextSize(bytes));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, dims));
  int64_t index = 0;
  for (std::string& result : StringsOf(call.outputs[0])) {
    std::string_view gap;
    for (const Tensor* input : call.inputs) {
      result.append(gap).append(input->data<std::string>()[input->rank() == 0 ? 0 : index]);
      gap = separator;
    }
    ++index;
  }
  return absl::OkStatus();
}

// For ops that use each string once, with at most one separator.
absl::Status CheckJoinedSize(const Tensor& input, const std::string& separator) {
  return CheckTextSize(TextSize(StringsOf(input)) + (1.0 * input.size() * separator.size()));
}

// The offsets of all positions along `axes` of a tensor with elements. The first varies fastest.
std::vector<int64_t> OffsetsAlong(const Dims& dims, std::span<const int> axes) {
  const Dims strides = DenseStrides(dims);
  std::vector<int64_t> offsets = {0};
  for (const int axis : axes) {
    const int64_t before = std::ssize(offsets);
    for (int64_t i = 0; i < before * (dims[axis] - 1); ++i) {
      offsets.push_back(offsets[i] + strides[axis]);
    }
  }
  return offsets;
}

absl::Status ReduceJoin(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& input = call.input(0);
  const std::string& separator = attrs.String("separator");
  std::vector<int> joined;
  for (const int32_t given : call.input(1).flat<int32_t>()) {
    const absl::StatusOr<int> axis = NormalizeAxis(given, input.rank());
    if (!axis.ok()) return absl::OutOfRangeError(axis.status().message());
    if (std::ranges::count(joined, *axis) > 0) return Invalid("axis ", *axis, " is named twice");
    joined.push_back(*axis);
  }
  std::vector<int> kept;
  Dims dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool is_kept = std::ranges::count(joined, axis) == 0;
    if (is_kept) kept.insert(kept.begin(), axis);
    if (is_kept || attrs.Bool("keep_dims")) dims.push_back(is_kept ? input.dims()[axis] : 1);
  }
  RETURN_IF_ERROR(CheckJoinedSize(input, separator));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, dims));
  if (input.size() == 0) return absl::OkStatus();
  const std::vector<int64_t> parts = OffsetsAlong(input.dims(), joined);
  auto* result = call.outputs[0].data<std::string>();
  for (const int64_t start : OffsetsAlong(input.dims(), kept)) {
    for (const int64_t part : parts) {
      if (part > 0) *result += separator;
      *result += input.data<std::string>()[start + part];
    }
    ++result;
  }
  return absl::OkStatus();
}

absl::Status UnsortedSegmentJoin(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& input = call.input(0);
  const Tensor& ids = call.input(1);
  const std::string& separator = attrs.String("separator");
  if (!IsIndex(ids.dtype())) return NoKernelFor(ids.dtype());
  if (!IsIndex(call.input(2).dtype())) return NoKernelFor(call.input(2).dtype());
  RETURN_IF_ERROR(CheckRank(call.input(2), 0, "num_segments"));
  if (ids.rank() == 0 || ids.rank() > input.rank() ||
      !std::equal(ids.dims().begin(), ids.dims().end(), input.dims().begin())) {
    return Invalid("segment_ids, ", ids, ", must have the first sizes of inputs, ", input);
  }
  const int64_t count = call.input(2).Integers()[0];
  Dims dims(input.dims().begin() + ids.rank(), input.dims().end());
  const int64_t width = ElementCount(dims);
  dims.insert(dims.begin(), count);
  RETURN_IF_ERROR(CheckJoinedSize(input, separator));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, dims));
  const std::string* part = input.data<std::string>();
  for (const int64_t id : ids.Integers()) {
    if (id < 0 || id >= count) return Invalid("segment ", id, " is not in [0, ", count, ")");
    for (std::string& result : StringsOf(call.outputs[0]).subspan(id * width, width)) {
      if (!result.empty()) result += separator;
      result += *part++;
    }
  }
  return absl::OkStatus();
}

}  // namespace

void AddStringJoinKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"StringJoin", WithAttrs<StringJoin>},
      {"ReduceJoin", WithAttrs<ReduceJoin>},
      {"UnsortedSegmentJoin", WithAttrs<UnsortedSegmentJoin>},
  });
}

}  // namespace graphopt
