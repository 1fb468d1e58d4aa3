// FusedBatchNormGrad in all its versions. The reserve spaces hold the mean and the biased variance
// that the norm used.

#include <algorithm>
#include <cmath>
#include <functional>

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

// Calls `visit(element, channel)` on the channels [begin, end), in the order of memory.
template <typename Visit>
void ForEachElement(AxisSplit x, int64_t begin, int64_t end, const Visit& visit) {
  for (int64_t outer = 0; outer < x.outer; ++outer) {
    const int64_t first = outer * x.size;
    if (x.inner == 1) {
      for (int64_t c = begin; c < end; ++c) visit(first + c, c);
      continue;
    }
    for (int64_t c = begin; c < end; ++c) {
      for (int64_t i = 0; i < x.inner; ++i) visit(((first + c) * x.inner) + i, c);
    }
  }
}

// Three vectors along the channels, in the scratch memory.
constexpr int kScratchVectors = 3;

void BackpropChannels(const Norm& norm, const KernelCall& call, int64_t begin, int64_t end) {
  const auto* dy = call.Input<float>(kDy);
  const auto* x = call.Input<float>(kX);
  const auto* mean = call.Input<float>(kMean);
  auto* dx = call.Output<float>(kDx);
  auto* shift = static_cast<double*>(call.scratch);  // The sum of dy, then its mean.
  double* slope = shift + norm.x.size;  // The sum of dy (x - mean), then dy's trend along x.
  double* factor = slope + norm.x.size;
  std::fill(shift + begin, shift + end, 0.0);
  std::fill(slope + begin, slope + end, 0.0);
  ForEachElement(norm.x, begin, end, [=](int64_t i, int64_t c) {
    shift[c] += dy[i];
    slope[c] += dy[i] * (x[i] - mean[c]);
  });
  const auto count = static_cast<double>(norm.x.outer * norm.x.inner);
  for (int64_t c = begin; c < end; ++c) {
    const double variance = call.Input<float>(kVariance)[c] + norm.epsilon;
    call.Output<float>(kDOffset)[c] = shift[c];
    call.Output<float>(kDScale)[c] = count == 0 ? 0 : slope[c] / std::sqrt(variance);
    factor[c] = call.Input<float>(kScale)[c] / std::sqrt(variance);
    shift[c] /= count;
    slope[c] /= count * variance;
  }
  if (!norm.is_training) {  // The moments do not depend on x.
    ForEachElement(norm.x, begin, end, [=](int64_t i, int64_t c) { dx[i] = dy[i] * factor[c]; });
    return;
  }
  ForEachElement(norm.x, begin, end, [=](int64_t i, int64_t c) {
    dx[i] = (dy[i] - shift[c] - ((x[i] - mean[c]) * slope[c])) * factor[c];
  });
}

absl::Status Backprop(const Norm& norm, const KernelCall& call) {
  const int64_t block = norm.x.inner == 1 ? 16 : 1;  // Threads get whole cache lines.
  const int64_t cost = 3 * block * norm.x.outer * norm.x.inner;
  call.pool.ParallelFor(CeilDiv(norm.x.size, block), cost + 1, [&](int64_t begin, int64_t end) {
    BackpropChannels(norm, call, begin * block, std::min(end * block, norm.x.size));
  });
  return absl::OkStatus();
}

absl::StatusOr<Kernel> BatchNormGradKernel(KernelSetup& setup) {
  if (FloatForHalves(setup.dtype(kX)) != DType::kFloat) return setup.Unsupported(setup.dtype(kX));
  if (setup.dtype(kMean) != DType::kFloat) return setup.Unsupported(setup.dtype(kMean));
  const AttrMap& attrs = setup.attrs();
  AxisSplit x = SplitAt(setup.dims(kX), attrs.String("data_format").find('C'));
  if (x.inner == 0) x.outer = 0;  // An empty tensor may have any number of rows.
  const Norm norm{x, attrs.Float("epsilon"), attrs.Bool("is_training")};
  return ThroughFloat(setup,
                      {std::bind_front(Backprop, norm), kScratchVectors * x.size * sizeof(double)});
}

}  // namespace

void AddBatchNormGradientKernels(KernelRegistry& registry) {
  for (const char* op : {"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}) {
    registry.emplace(op, BatchNormGradKernel);
  }
}

}  // namespace graphopt
