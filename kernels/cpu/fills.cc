// Ops that make a tensor from a few values.

#include <cmath>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/moves.h"
#include "kernels/cpu/rows.h"
#include "kernels/text_quota.h"

namespace graphopt {
namespace {

absl::StatusOr<Kernel> FillKernel(KernelSetup& setup) {
  return MoveKernel(setup.output_dtype(), {{Move{Repeat(ElementCount(setup.output_dims())), 1}}});
}

absl::StatusOr<Kernel> ZerosLikeKernel(KernelSetup& setup) { return ConstantFillKernel(setup, {}); }

absl::StatusOr<Kernel> OnesLikeKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (!IsReal(dtype) && !IsComplex(dtype)) return setup.Unsupported(dtype);
  return ConstantFillKernel(setup, StartOfFold(dtype, RowOp::kMul));
}

template <typename T>
T RangeElement(T start, T delta, int64_t index) {
  if constexpr (std::is_integral_v<T>) {
    // Only the sum is sure to fit.
    return static_cast<T>(start + (static_cast<uint64_t>(index) * delta));
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::fma(static_cast<T>(index), delta, start);  // TensorFlow rounds once too.
  } else {
    const T distance(static_cast<float>(T(static_cast<float>(index))) * static_cast<float>(delta));
    return T(static_cast<float>(start) + static_cast<float>(distance));
  }
}

absl::StatusOr<Kernel> RangeKernel(KernelSetup& setup) {
  absl::StatusOr<Kernel> kernel = setup.Unsupported(setup.dtype(0));
  VisitAmong<int32_t, int64_t, float, double, Half, BFloat16>(setup.dtype(0), [&]<typename T>() {
    kernel = Kernel{[size = setup.output_dims()[0]](const KernelCall& call) {
      const T start = *call.Input<T>(0);
      const T delta = *call.Input<T>(2);
      T* output = call.Output<T>();
      for (int64_t i = 0; i < size; ++i) output[i] = RangeElement(start, delta, i);
      return absl::OkStatus();
    }};
  });
  return kernel;
}

// Writes `on_value` wherever an index is in range.
template <typename Index>
void MarkIndices(const KernelCall& call, AxisSplit output, DType dtype) {
  const auto* indices = call.Input<Index>(0);
  const size_t bytes = SizeOf(dtype);
  for (int64_t outer = 0; outer < output.outer; ++outer) {
    for (int64_t inner = 0; inner < output.inner; ++inner) {
      const Index index = *indices++;
      if (std::cmp_less(index, 0) || index >= output.size) continue;
      const int64_t position = (((outer * output.size) + index) * output.inner) + inner;
      if (dtype == DType::kString) {
        call.Output<std::string>()[position] = WithinQuota(*call.Input<std::string>(2));
      } else {
        std::memcpy(call.Output<char>() + (position * bytes), call.inputs[2], bytes);
      }
    }
  }
}

absl::StatusOr<Kernel> OneHotKernel(KernelSetup& setup) {
  void (*mark)(const KernelCall&, AxisSplit, DType) = nullptr;
  VisitAmong<uint8_t, int8_t, int32_t, int64_t>(setup.dtype(0),
                                                [&]<typename T>() { mark = MarkIndices<T>; });
  if (mark == nullptr) return setup.Unsupported(setup.dtype(0));
  const DType dtype = setup.output_dtype();
  const AxisSplit output = SplitAt(setup.output_dims(), setup.attrs().Int("axis"));
  const StridedCopy fill(dtype, Repeat(ElementCount(setup.output_dims())));
  return Kernel{[=](const KernelCall& call) {
    fill.Run(call.inputs[3], call.outputs[0], call.pool);
    mark(call, output, dtype);
    return absl::OkStatus();
  }};
}

}  // namespace

void AddFillKernels(KernelRegistry& registry) {
  registry.insert({
      {"Fill", FillKernel},
      {"ZerosLike", ZerosLikeKernel},
      {"Empty", ZerosLikeKernel},
      {"DeepCopy", CopyKernel},
      {"GuaranteeConst", CopyKernel},
      {"OnesLike", OnesLikeKernel},
      {"Range", RangeKernel},
      {"OneHot", OneHotKernel},
  });
}

}  // namespace graphopt
