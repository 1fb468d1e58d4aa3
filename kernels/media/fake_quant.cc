// The FakeQuantWithMinMax ops, which round to levels between a minimum and a maximum.

#include <algorithm>
#include <cmath>

#include "kernels/media/channels.h"
#include "kernels/media/families.h"

namespace graphopt::media {
namespace {

// Evenly spaced levels, shifted so that 0 is one of them. TensorFlow divides by the spacing in one
// op and multiplies by its inverse in the others, and the two round differently.
template <bool divides>
struct Levels {
  // The levels are numbered from `first` to `last`.
  Levels(float min, float max, float first, float last)
      : spacing((max - min) / (last - first)),
        inverse((last - first) / (max - min)),
        is_unset(min == 0 && max == 0 ? 1 : 0) {
    const float zero_level = std::round(std::clamp(first - (min / spacing), first, last));
    low = (first - zero_level) * spacing;
    high = (last - zero_level) * spacing;
    steps_to_zero = std::floor((-low * inverse) + 0.5F);
  }

  float operator()(float value) const {
    const float distance = std::max(std::min(value, high), low) - low;
    // In f64 the product is exact, as it is in TensorFlow's fused multiply-add.
    const float steps = divides ? (distance / spacing) - steps_to_zero
                                : static_cast<float>((double{distance} * inverse) - steps_to_zero);
    const float rounded = std::floor(steps + 0.5F) * spacing;
    return is_unset != 0 ? 0 : rounded;
  }

  float spacing;
  float inverse;
  int32_t is_unset;  // Both limits are 0, as before training. As wide as a float, for vectors.
  float low;
  float high;
  float steps_to_zero;
};

// Where the limits of an op are.
class Limits {
 public:
  // Input `values` is followed by the minimum and maximum, unless they are attrs.
  Limits(const KernelSetup& setup, int values)
      : minimum_(values + 1),
        are_attrs_(setup.num_inputs() == minimum_),
        min_(setup.attrs().Float("min")),
        max_(setup.attrs().Float("max")),
        first_(setup.attrs().Bool("narrow_range") ? 1 : 0),
        last_((1 << setup.attrs().Int("num_bits")) - 1) {
    const bool per_channel = !are_attrs_ && setup.dims(minimum_).size() == 1;
    split = SplitAtChannels(setup.dims(0), per_channel ? std::optional<int64_t>(-1) : std::nullopt);
  }

  template <bool divides>
  Levels<divides> LevelsOf(const KernelCall& call, int64_t channel) const {
    if (are_attrs_) return {min_, max_, first_, last_};
    return {call.Input<float>(minimum_)[channel], call.Input<float>(minimum_ + 1)[channel], first_,
            last_};
  }

  AxisSplit split;

 private:
  int minimum_;
  bool are_attrs_;
  float min_;
  float max_;
  float first_;
  float last_;
};

template <bool divides>
absl::StatusOr<Kernel> FakeQuantKernel(KernelSetup& setup) {
  const Limits limits(setup, 0);
  auto run = [limits](const KernelCall& call) {
    auto* levels = static_cast<Levels<divides>*>(call.scratch);
    for (int64_t c = 0; c < limits.split.size; ++c) levels[c] = limits.LevelsOf<divides>(call, c);
    MapChannels<float>(call, limits.split, levels);
    return absl::OkStatus();
  };
  return Kernel{run, limits.split.size * sizeof(Levels<divides>)};
}

// A limit gets the gradients of the values beyond it.
void SumClippedGradients(const KernelCall& call, AxisSplit split, const float* lows,
                         const float* highs, double* sums) {
  const auto* gradients = call.Input<float>(0);
  const auto* values = call.Input<float>(1);
  double* below = sums;
  double* above = sums + split.size;
  std::fill_n(sums, 2 * split.size, 0.0);
  ForEachElement(split, 0, split.outer * split.size * split.inner, [=](int64_t i, int64_t c) {
    below[c] += gradients[i] * (values[i] < lows[c] ? 1.0F : 0.0F);
    above[c] += gradients[i] * (values[i] > highs[c] ? 1.0F : 0.0F);
  });
  std::copy_n(below, split.size, call.Output<float>(1));
  std::copy_n(above, split.size, call.Output<float>(2));
}

// A channel without limits lets all gradients through, also those of a NaN.
void PassUnlimited(const KernelCall& call, AxisSplit split, int64_t channel) {
  for (int64_t row = 0; row < split.outer; ++row) {
    const int64_t first = ((row * split.size) + channel) * split.inner;
    std::copy_n(call.Input<float>(0) + first, split.inner, call.Output<float>() + first);
  }
  call.Output<float>(1)[channel] = call.Output<float>(2)[channel] = 0;
}

absl::StatusOr<Kernel> FakeQuantGradientKernel(KernelSetup& setup) {
  const Limits limits(setup, 1);
  const int64_t channels = limits.split.size;
  auto run = [=](const KernelCall& call) {
    auto* lows = static_cast<float*>(call.scratch);
    float* highs = lows + channels;
    for (int64_t c = 0; c < channels; ++c) {
      const auto levels = limits.LevelsOf<false>(call, c);
      lows[c] = levels.low;
      highs[c] = levels.high;
    }
    PassGradients(call, limits.split, lows, highs);
    if (call.outputs.size() == 1) return absl::OkStatus();
    SumClippedGradients(call, limits.split, lows, highs,
                        static_cast<double*>(call.scratch) + channels);
    for (int64_t c = 0; c < channels; ++c) {
      if (limits.LevelsOf<false>(call, c).is_unset != 0) PassUnlimited(call, limits.split, c);
    }
    return absl::OkStatus();
  };
  return Kernel{run, 2 * channels * (sizeof(float) + sizeof(double))};
}

}  // namespace

void AddFakeQuantKernels(KernelRegistry& registry) {
  registry.insert({
      {"FakeQuantWithMinMaxArgs", FakeQuantKernel<false>},
      {"FakeQuantWithMinMaxArgsGradient", FakeQuantGradientKernel},
      {"FakeQuantWithMinMaxVars", FakeQuantKernel<true>},
      {"FakeQuantWithMinMaxVarsGradient", FakeQuantGradientKernel},
      {"FakeQuantWithMinMaxVarsPerChannel", FakeQuantKernel<false>},
      {"FakeQuantWithMinMaxVarsPerChannelGradient", FakeQuantGradientKernel},
  });
}

}  // namespace graphopt::media
