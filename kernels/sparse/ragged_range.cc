// RaggedRange.

#include <cmath>
#include <limits>
#include <type_traits>

#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

// Beyond any tensor, and far enough from 2^63 that a sum of two cannot overflow.
constexpr int64_t kTooMany = int64_t{1} << 60;

template <typename T>
absl::StatusOr<int64_t> CountSteps(T start, T limit, T delta) {
  if (delta == 0) return Invalid("deltas must not be 0");
  if ((delta > 0 && limit < start) || (delta < 0 && limit > start)) return 0;
  if constexpr (std::is_integral_v<T>) {
    const uint64_t distance =
        static_cast<uint64_t>(std::max(start, limit)) - std::min(start, limit);
    const uint64_t step = delta > 0 ? delta : -static_cast<uint64_t>(delta);
    return std::min<uint64_t>((distance / step) + (distance % step != 0 ? 1 : 0), kTooMany);
  } else {
    const T count = std::ceil(std::abs((limit - start) / delta));
    if (std::isnan(count)) {
      return Invalid("there is no range from ", start, " to ", limit, " by ", delta);
    }
    return static_cast<int64_t>(std::min<T>(count, kTooMany));
  }
}

template <typename T>
absl::Status FillRanges(const TensorCall& call, int64_t rows, const Tensor& splits) {
  auto at = [&](int input, int64_t row) {
    return call.input(input).data<T>()[call.input(input).rank() == 0 ? 0 : row];
  };
  const DType index = splits.dtype();
  const int64_t most = index == DType::kInt32 ? std::numeric_limits<int32_t>::max() : kTooMany - 1;
  int64_t total = 0;
  SetIndex(index, splits.raw(), 0, 0);
  for (int64_t row = 0; row < rows; ++row) {
    ASSIGN_OR_RETURN(const int64_t count, CountSteps(at(0, row), at(1, row), at(2, row)));
    total += count;
    if (total > most) return Invalid("the ranges have more than ", most, " elements");
    SetIndex(index, splits.raw(), row + 1, total);
  }
  ASSIGN_OR_RETURN(call.outputs[1], Tensor::Allocate(kDTypeOf<T>, {total}));
  T* values = call.outputs[1].data<T>();
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t begin = IndexAt(index, splits.raw(), row);
    const int64_t end = IndexAt(index, splits.raw(), row + 1);
    const T delta = at(2, row);
    if (begin < end) values[begin] = at(0, row);
    // Floats gather rounding errors step by step, as in TensorFlow.
    for (int64_t i = begin + 1; i < end; ++i) values[i] = values[i - 1] + delta;
  }
  return absl::OkStatus();
}

absl::Status RaggedRange(const AttrMap& attrs, const TensorCall& call) {
  int64_t rows = 1;
  for (const Tensor* input : call.inputs) {
    if (input->rank() == 1) rows = input->size();
  }
  const DType dtype = call.input(0).dtype();
  const DType index = attrs.Type("Tsplits");
  if (!IsIndex(index)) return Invalid("Tsplits must be i32 or i64, but is ", index);
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(index, {rows + 1}));
  absl::Status status;
  const bool has_kernel = VisitAmong<float, double, int32_t, int64_t>(
      dtype, [&]<typename T>() { status = FillRanges<T>(call, rows, call.outputs[0]); });
  return has_kernel ? status : NoKernelFor(dtype);
}

}  // namespace

void AddRaggedRangeKernel(TensorKernelRegistry& registry) {
  registry.emplace("RaggedRange", Guarded<RaggedRange>);
}

}  // namespace graphopt
