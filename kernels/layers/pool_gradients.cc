// The first and second gradients of pools.

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/layers/pooling.h"
#include "kernels/layers/wrapping.h"

namespace graphopt {
namespace {

// The inputs of the gradients of a maximum pool.
enum Input { kImage, kMaxima, kGradient };

template <typename T>
absl::Status SpreadEvenly(const Pooling& pooling, const KernelCall& call) {
  using Pixel = Eigen::Array<T, Eigen::Dynamic, 1>;
  return pooling.Scatter<T>(call, [&](const Patch& patch, int64_t at) {
    const Eigen::Map<const Pixel> gradient(call.Input<T>(1) + at, pooling.channels);
    const T share = 1 / static_cast<T>(patch.pixels());
    patch.ForEachPixel([&](int64_t pixel) {
      Eigen::Map<Pixel>(call.Output<T>() + pixel, pooling.channels) += gradient * share;
    });
  });
}

template <typename T>
absl::Status GiveToFirstMaximum(const Pooling& pooling, const KernelCall& call) {
  return pooling.Scatter<T>(call, [&](const Patch& patch, int64_t at) {
    pooling.ForEachBlock([&]<int kLanes>(int64_t channel) {
      const T* const image = call.Input<T>(kImage) + channel;
      T peak[kLanes];
      T gradient[kLanes];
      std::copy_n(image + patch.first, kLanes, peak);
      std::copy_n(call.Input<T>(kGradient) + at + channel, kLanes, gradient);
      uint32_t best[kLanes] = {};  // Places in the window.
      uint32_t place = 0;
      patch.ForEachPixel([&](int64_t pixel) {
#pragma GCC unroll 1
        for (int i = 0; i < kLanes; ++i) {
          best[i] = peak[i] < image[pixel + i] ? place : best[i];
          peak[i] = peak[i] < image[pixel + i] ? image[pixel + i] : peak[i];
        }
        ++place;
      });
      place = 0;
      patch.ForEachPixel([&](int64_t pixel) {
        T* const sums = call.Output<T>() + pixel + channel;
#pragma GCC unroll 1
        for (int i = 0; i < kLanes; ++i)
          sums[i] = WrappingSum(sums[i], best[i] == place ? gradient[i] : T{0});
        ++place;
      });
    });
  });
}

// In three dimensions, TensorFlow gives the whole gradient to each element near the maximum.
template <typename T>
absl::Status GiveToAllMaxima(const Pooling& pooling, const KernelCall& call) {
  constexpr T kNear = 1e-5;
  return pooling.Scatter<T>(call, [&](const Patch& patch, int64_t at) {
    patch.ForEachPixel([&](int64_t pixel) {
      for (int64_t c = 0; c < pooling.channels; ++c) {
        const T gap = call.Input<T>(kImage)[pixel + c] - call.Input<T>(kMaxima)[at + c];
        if (std::abs(gap) < kNear) call.Output<T>()[pixel + c] += call.Input<T>(kGradient)[at + c];
      }
    });
  });
}

// Takes the gradient at the first element that equals the given maximum, or 0 if none does.
template <typename T>
absl::Status TakeFromMaximum(const Pooling& pooling, const KernelCall& call) {
  return pooling.Gather(call, [&](const Patch& patch, int64_t at) {
    for (int64_t c = 0; c < pooling.channels; ++c) {
      const T maximum = call.Input<T>(kMaxima)[at + c];
      int64_t found = -1;
      patch.ForEachPixel([&](int64_t pixel) {
        if (found < 0 && call.Input<T>(kImage)[pixel + c] == maximum) found = pixel + c;
      });
      call.Output<T>()[at + c] = found < 0 ? 0 : call.Input<T>(kGradient)[found];
    }
  });
}

// Its inputs 1 and 2 are the gradient and the places.
template <typename T>
absl::Status GiveToPlaces(ArgmaxFormat format, const Pooling& pooling, const KernelCall& call) {
  const int64_t image_size = pooling.ImageSize();
  const int64_t result_size = pooling.RowsOfResult() * pooling.axes[2].output * pooling.channels;
  const int64_t limit = image_size * (format.counts_batch ? pooling.images : 1);
  std::fill_n(call.Output<T>(), pooling.images * image_size, 0);
  for (int64_t at = 0; at < pooling.images * result_size; ++at) {
    const int64_t index = format.is_int32 ? call.Input<int32_t>(2)[at] : call.Input<int64_t>(2)[at];
    if (index < 0 || index >= limit) {
      return Invalid("element ", at, " of argmax is ", index, ", which is not in [0, ", limit, ")");
    }
    T& sum = call.Output<T>()[index + (format.counts_batch ? 0 : at / result_size * image_size)];
    sum = WrappingSum(sum, call.Input<T>(1)[at]);
  }
  return absl::OkStatus();
}

absl::StatusOr<Kernel> AvgPoolGradKernel(KernelSetup& setup) {
  return PoolKernel<float, double>(setup, setup.output_dims(), setup.dims(1),
                                   []<typename T>() { return &SpreadEvenly<T>; });
}

absl::StatusOr<Kernel> MaxPoolGradKernel(KernelSetup& setup) {
  return RealPoolKernel(setup, setup.dims(kImage), setup.dims(kMaxima),
                        []<typename T>() { return &GiveToFirstMaximum<T>; });
}

absl::StatusOr<Kernel> MaxPool3DGradKernel(KernelSetup& setup) {
  if (WideType(setup.dtype(kImage)) != WideType(setup.output_dtype())) {
    return setup.Unsupported(setup.dtype(kImage));
  }
  return PoolKernel<float, double>(setup, setup.dims(kImage), setup.dims(kMaxima),
                                   []<typename T>() { return &GiveToAllMaxima<T>; });
}

absl::StatusOr<Kernel> MaxPoolGradGradKernel(KernelSetup& setup) {
  return RealPoolKernel(setup, setup.dims(kImage), setup.dims(kMaxima),
                        []<typename T>() { return &TakeFromMaximum<T>; });
}

absl::StatusOr<Kernel> MaxPoolGradWithArgmaxKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const ArgmaxFormat format, ArgmaxFormat::Of(setup));
  return RealPoolKernel(setup, setup.dims(0), setup.dims(1),
                        [&]<typename T>() { return std::bind_front(GiveToPlaces<T>, format); });
}

}  // namespace

void AddPoolGradientKernels(KernelRegistry& registry) {
  for (const char* op : {"AvgPoolGrad", "AvgPool3DGrad"}) registry[op] = AvgPoolGradKernel;
  for (const char* op : {"MaxPoolGrad", "MaxPoolGradV2"}) registry[op] = MaxPoolGradKernel;
  for (const char* op : {"MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad"}) {
    registry[op] = MaxPoolGradGradKernel;
  }
  registry["MaxPool3DGrad"] = MaxPool3DGradKernel;
  registry["MaxPoolGradWithArgmax"] = MaxPoolGradWithArgmaxKernel;
}

}  // namespace graphopt
