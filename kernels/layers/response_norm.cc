// Local response normalization, which divides each channel by a power of its neighbours' energy.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/cpu/widening.h"
#include "kernels/kernel.h"

namespace graphopt {
namespace {

struct ResponseNorm {
  // The first of the channels around `channel`, and the one after the last.
  std::pair<int64_t, int64_t> Around(int64_t channel) const {
    return {std::max<int64_t>(channel - radius, 0), std::min(channel + radius + 1, channels)};
  }

  // What a channel is divided by, before the power.
  float Base(const float* pixel, int64_t channel) const {
    const auto [first, end] = Around(channel);
    return bias + (alpha * std::inner_product(pixel + first, pixel + end, pixel + first, 0.0F));
  }

  // `base` to the power of -beta. The usual exponents need no call of pow.
  float Factor(float base) const {
    if (beta == 0.5F) return 1 / std::sqrt(base);
    if (beta == 0.75F) return 1 / (std::sqrt(base) * std::sqrt(std::sqrt(base)));
    return std::pow(base, -beta);
  }

  void Forward(const KernelCall& call, int64_t at) const {
    const float* x = call.Input<float>(0) + at;
    float* y = call.Output<float>() + at;
    for (int64_t c = 0; c < channels; ++c) y[c] = x[c] * Factor(Base(x, c));
  }

  void Backward(const KernelCall& call, int64_t at) const {
    const float* dy = call.Input<float>(0) + at;
    const float* x = call.Input<float>(1) + at;
    const float* y = call.Input<float>(2) + at;
    float* dx = call.Output<float>() + at;
    std::fill_n(dx, channels, 0.0F);
    for (int64_t c = 0; c < channels; ++c) {
      const float base = Base(x, c);
      const float slope = -2 * alpha * beta * y[c] / base * dy[c];
      const auto [first, end] = Around(c);
      for (int64_t near = first; near < end; ++near) dx[near] += slope * x[near];
      dx[c] += Factor(base) * dy[c];
    }
  }

  int64_t channels;
  int64_t radius;
  float bias, alpha, beta;
};

template <void (ResponseNorm::*kOnPixel)(const KernelCall&, int64_t) const>
absl::StatusOr<Kernel> ResponseNormKernel(KernelSetup& setup) {
  if (FloatForHalves(setup.dtype(0)) != DType::kFloat) return setup.Unsupported(setup.dtype(0));
  const AttrMap& attrs = setup.attrs();
  const ResponseNorm norm{setup.dims(0).back(), attrs.Int("depth_radius"), attrs.Float("bias"),
                          attrs.Float("alpha"), attrs.Float("beta")};
  const int64_t pixels = ElementCount(setup.dims(0)) / norm.channels;
  const int64_t cost = norm.channels * (20 + (4 * std::min(norm.radius, norm.channels)));
  auto run = [=](const KernelCall& call) {
    call.pool.ParallelFor(pixels, cost, [&](int64_t begin, int64_t end) {
      for (int64_t pixel = begin; pixel < end; ++pixel)
        (norm.*kOnPixel)(call, pixel * norm.channels);
    });
    return absl::OkStatus();
  };
  return ThroughFloat(setup, {run});
}

}  // namespace

void AddResponseNormKernels(KernelRegistry& registry) {
  registry["LRN"] = ResponseNormKernel<&ResponseNorm::Forward>;
  registry["LRNGrad"] = ResponseNormKernel<&ResponseNorm::Backward>;
}

}  // namespace graphopt
