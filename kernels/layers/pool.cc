// Average and maximum pools in two and three dimensions.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/layers/pooling.h"

namespace graphopt {
namespace {

// Folds each window with `combine`, and stores `finish(result, pixels)`.
template <typename T, typename Combine, typename Finish>
absl::Status FoldWindows(const Pooling& pooling, const KernelCall& call, T start, Combine combine,
                         Finish finish) {
  const T* const input = call.Input<T>(0);
  T* const output = call.Output<T>();
  return pooling.Gather<T>(call, [&](const Patch& patch, int64_t at) {
    pooling.ForEachBlock([&]<int kLanes>(int64_t channel) {
      T folded[kLanes];
      std::fill_n(folded, kLanes, start);
      patch.ForEachPixel([&](int64_t pixel) {
#pragma GCC unroll 1  // Unrolled, it would not become one vector operation.
        for (int i = 0; i < kLanes; ++i) folded[i] = combine(folded[i], input[pixel + channel + i]);
      });
      for (int i = 0; i < kLanes; ++i) output[at + channel + i] = finish(folded[i], patch.pixels());
    });
  });
}

template <typename T>
absl::Status Average(const Pooling& pooling, const KernelCall& call) {
  return FoldWindows<T>(pooling, call, 0, std::plus(),
                        [](T sum, int64_t pixels) { return sum / static_cast<T>(pixels); });
}

// As in TensorFlow, a maximum starts from the lowest finite number and passes over NaN.
template <typename T>
absl::Status Maximum(const Pooling& pooling, const KernelCall& call) {
  return FoldWindows<T>(
      pooling, call, std::numeric_limits<T>::lowest(),
      [](T peak, T value) { return peak < value ? value : peak; },
      [](T peak, int64_t /*pixels*/) { return peak; });
}

template <typename T>
absl::Status MaximumAndPlace(ArgmaxFormat format, const Pooling& pooling, const KernelCall& call) {
  return pooling.Gather(call, [&](const Patch& patch, int64_t at) {
    for (int64_t c = 0; c < pooling.channels; ++c) {
      const int64_t best = patch.Argmax(call.Input<T>(0), c);
      const int64_t index = format.counts_batch ? best : best % pooling.ImageSize();
      call.Output<T>(0)[at + c] = call.Input<T>(0)[best];
      if (format.is_int32) {
        call.Output<int32_t>(1)[at + c] = static_cast<int32_t>(index);
      } else {
        call.Output<int64_t>(1)[at + c] = index;
      }
    }
  });
}

absl::StatusOr<Kernel> AvgPoolKernel(KernelSetup& setup) {
  return PoolKernel<float, double>(setup, setup.dims(0), setup.output_dims(),
                                   []<typename T>() { return &Average<T>; });
}

absl::StatusOr<Kernel> MaxPoolKernel(KernelSetup& setup) {
  return RealPoolKernel(setup, setup.dims(0), setup.output_dims(),
                        []<typename T>() { return &Maximum<T>; });
}

absl::StatusOr<Kernel> MaxPoolWithArgmaxKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const ArgmaxFormat format, ArgmaxFormat::Of(setup));
  return RealPoolKernel(setup, setup.dims(0), setup.output_dims(),
                        [&]<typename T>() { return std::bind_front(MaximumAndPlace<T>, format); });
}

}  // namespace

void AddPoolKernels(KernelRegistry& registry) {
  for (const char* op : {"AvgPool", "AvgPool3D"}) registry[op] = AvgPoolKernel;
  for (const char* op : {"MaxPool", "MaxPoolV2", "MaxPool3D"}) registry[op] = MaxPoolKernel;
  registry["MaxPoolWithArgmax"] = MaxPoolWithArgmaxKernel;
}

}  // namespace graphopt
