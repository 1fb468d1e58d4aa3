// Average and maximum pools in two and three dimensions.

#include <Eigen/Core>
#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/layers/pooling.h"

namespace graphopt {
namespace {

template <typename T>
using Pixel = Eigen::Array<T, Eigen::Dynamic, 1>;

template <typename T>
absl::Status Average(const Pooling& pooling, const KernelCall& call) {
  const T* const input = call.Input<T>(0);
  return pooling.Gather(call, [&](const Patch& patch, int64_t at) {
    Eigen::Map<Pixel<T>> pooled(call.Output<T>() + at, pooling.channels);
    pooled.setZero();
    patch.ForEachPixel([&](int64_t pixel) {
      pooled += Eigen::Map<const Pixel<T>>(input + pixel, pooling.channels);
    });
    pooled /= static_cast<T>(patch.pixels());
  });
}

// As in TensorFlow, a maximum starts from the lowest finite number and passes over NaN.
template <typename T>
absl::Status Maximum(const Pooling& pooling, const KernelCall& call) {
  const T* const input = call.Input<T>(0);
  return pooling.Gather(call, [&](const Patch& patch, int64_t at) {
    Eigen::Map<Pixel<T>> pooled(call.Output<T>() + at, pooling.channels);
    pooled.setConstant(std::numeric_limits<T>::lowest());
    patch.ForEachPixel([&](int64_t pixel) {
      pooled = pooled.max(Eigen::Map<const Pixel<T>>(input + pixel, pooling.channels));
    });
  });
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
