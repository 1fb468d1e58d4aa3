// FusedBatchNormGrad in all its versions. The reserve spaces hold the mean and the biased variance
// that the norm used.

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/cpu/channel_sums.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/widening.h"

namespace graphopt {
namespace {

enum Input { kDy, kX, kScale, kMean, kVariance };
enum Output { kDx, kDScale, kDOffset };

struct Norm {
  AxisSplit x;  // At the channels.
  float epsilon;
  bool is_training;
};

// Three vectors along the channels, in the scratch memory after the sums.
constexpr int kScratchVectors = 3;

GRAPHOPT_WIDE_VECTORS void BackpropRows(const Norm norm, const KernelCall& call, const float* shift,
                                        int64_t begin, int64_t end) {
  const auto* dy = call.Input<float>(kDy);
  const auto* x = call.Input<float>(kX);
  const auto* mean = call.Input<float>(kMean);
  auto* dx = call.Output<float>(kDx);
  const float* slope = shift + norm.x.size;
  const float* factor = slope + norm.x.size;
  if (!norm.is_training) {  // The moments do not depend on x.
    ForEachInChannels(norm.x, begin, end, [=](int64_t i, int64_t c) { dx[i] = dy[i] * factor[c]; });
    return;
  }
  ForEachInChannels(norm.x, begin, end, [=](int64_t i, int64_t c) {
    dx[i] = (dy[i] - shift[c] - ((x[i] - mean[c]) * slope[c])) * factor[c];
  });
}

absl::Status Backprop(const Norm& norm, const KernelCall& call) {
  auto terms = [dy = call.Input<float>(kDy), x = call.Input<float>(kX),
                mean = call.Input<float>(kMean)](int64_t i, int64_t c) {
    return std::array<double, 2>{dy[i], dy[i] * (x[i] - mean[c])};
  };
  const ChannelSums<2> summer(norm.x);
  const double* const sums = summer.Take(terms, call.scratch, call.pool);
  const int64_t channels = norm.x.size;
  float* const shift = static_cast<float*>(call.scratch) +
                       (summer.scratch_bytes() / sizeof(float));  // The mean of dy.
  float* const slope = shift + channels;                          // The trend of dy along x.
  float* const factor = slope + channels;
  const auto count = static_cast<double>(norm.x.outer * norm.x.inner);
  for (int64_t c = 0; c < channels; ++c) {
    const double variance = call.Input<float>(kVariance)[c] + norm.epsilon;
    call.Output<float>(kDOffset)[c] = sums[c];
    call.Output<float>(kDScale)[c] = count == 0 ? 0 : sums[channels + c] / std::sqrt(variance);
    factor[c] = call.Input<float>(kScale)[c] / std::sqrt(variance);
    shift[c] = sums[c] / count;
    slope[c] = sums[channels + c] / (count * variance);
  }
  call.pool.ParallelFor(
      norm.x.outer, 4 + (channels * norm.x.inner / 2),
      [&](int64_t begin, int64_t end) { BackpropRows(norm, call, shift, begin, end); });
  return absl::OkStatus();
}

absl::StatusOr<Kernel> BatchNormGradKernel(KernelSetup& setup) {
  if (FloatForHalves(setup.dtype(kX)) != DType::kFloat) return setup.Unsupported(setup.dtype(kX));
  if (setup.dtype(kMean) != DType::kFloat) return setup.Unsupported(setup.dtype(kMean));
  const AttrMap& attrs = setup.attrs();
  AxisSplit x = SplitAt(setup.dims(kX), attrs.String("data_format").find('C'));
  if (x.inner == 0 || x.size == 0) x.outer = 0;  // An empty tensor may have any number of rows.
  const Norm norm{x, attrs.Float("epsilon"), attrs.Bool("is_training")};
  return ThroughFloat(
      setup, {std::bind_front(Backprop, norm),
              ChannelSums<2>(x).scratch_bytes() + (kScratchVectors * x.size * sizeof(float))});
}

}  // namespace

void AddBatchNormGradientKernels(KernelRegistry& registry) {
  for (const char* op : {"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}) {
    registry.emplace(op, BatchNormGradKernel);
  }
}

}  // namespace graphopt
