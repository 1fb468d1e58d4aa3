// The QuantizeAndDequantize ops, which round to whole multiples of a step.

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/status_macros.h"
#include "kernels/cpu/widening.h"
#include "kernels/media/channels.h"
#include "kernels/media/families.h"

namespace graphopt::media {
namespace {

template <typename T, bool half_up>
struct Grid {
  T operator()(T value) const {
    const T steps = std::max(std::min(value, high), low) * scale;
    return (half_up ? std::floor(steps + T{0.5}) : std::rint(steps)) * step;
  }

  // Takes the finest step with which the multiples from `first` to `last` reach both limits, and
  // moves the other limit out to its last multiple.
  void Fit(T first, T last) {
    constexpr T kUnbounded = std::numeric_limits<T>::max();
    const T scale_below = first * low > 0 ? first / low : kUnbounded;
    const T scale_above = last * high > 0 ? last / high : kUnbounded;
    if (scale_below < scale_above) {
      scale = scale_below;
      step = low / first;
      high = last * step;
    } else {
      scale = scale_above;
      step = high / last;
      low = first * step;
    }
  }

  T low;
  T high;
  T scale = 0;
  T step = 0;
};

AxisSplit SplitAtAxisAttr(const KernelSetup& setup) {
  const int64_t axis = setup.attrs().Int("axis");
  return SplitAtChannels(setup.dims(0), axis == -1 ? std::nullopt : std::optional(axis));
}

template <typename T, bool half_up>
class Quantizer {
 public:
  explicit Quantizer(const KernelSetup& setup)
      : split_(SplitAtAxisAttr(setup)),
        bits_(setup.attrs().Int("num_bits")),
        is_signed_(setup.attrs().Bool("signed_input")),
        is_narrow_(setup.attrs().Bool("narrow_range")),
        range_given_(setup.attrs().Bool("range_given")),
        per_channel_(setup.attrs().Int("axis") != -1) {}

  size_t scratch_bytes() const { return split_.size * sizeof(Grid<T, half_up>); }

  absl::Status operator()(const KernelCall& call) const {
    const int64_t bits = call.inputs.size() > 3 ? *call.Input<int32_t>(3) : bits_;
    const int most_bits = is_signed_ ? 61 : 62;
    if (bits < 1 || bits > most_bits) {
      return Invalid("num_bits must be from 1 to ", most_bits, ", but is ", bits);
    }
    const int64_t last = (int64_t{1} << (is_signed_ ? bits - 1 : bits)) - 1;
    const int64_t first = is_signed_ ? -last - (is_narrow_ ? 0 : 1) : 0;
    const std::span grids(static_cast<Grid<T, half_up>*>(call.scratch), split_.size);
    RETURN_IF_ERROR(range_given_ ? ReadLimits(call, grids) : MeasureLimits(call, grids));
    for (Grid<T, half_up>& grid : grids) {
      grid.Fit(first, last);
      if (!range_given_) grid = {-kInfinity, kInfinity, grid.scale, grid.step};
    }
    MapChannels<T>(call, split_, grids.data());
    return absl::OkStatus();
  }

 private:
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();

  absl::Status ReadLimits(const KernelCall& call, std::span<Grid<T, half_up>> grids) const {
    for (size_t c = 0; c < grids.size(); ++c) grids[c] = {call.Input<T>(1)[c], call.Input<T>(2)[c]};
    if (per_channel_ || grids[0].low <= grids[0].high) return absl::OkStatus();
    return Invalid("input_min ", grids[0].low, " must not exceed input_max ", grids[0].high);
  }

  absl::Status MeasureLimits(const KernelCall& call, std::span<Grid<T, half_up>> grids) const {
    std::ranges::fill(grids, Grid<T, half_up>{kInfinity, -kInfinity});
    auto lower = [](T a, T b) { return b < a || std::isnan(a) ? b : a; };
    auto higher = [](T a, T b) { return b > a || std::isnan(a) ? b : a; };
    const T* values = call.Input<T>(0);
    for (int64_t row = 0; row < split_.outer; ++row) {
      for (Grid<T, half_up>& grid : grids) {
        grid.low = FoldLanes(values, split_.inner, grid.low, lower);
        grid.high = FoldLanes(values, split_.inner, grid.high, higher);
        values += split_.inner;
      }
    }
    return absl::OkStatus();
  }

  AxisSplit split_;
  int64_t bits_;  // Unless they are an input.
  bool is_signed_;
  bool is_narrow_;
  bool range_given_;
  bool per_channel_;
};

template <typename T, bool half_up>
Kernel QuantizerKernel(const KernelSetup& setup) {
  const Quantizer<T, half_up> quantizer(setup);
  return ThroughFloat(setup, {quantizer, quantizer.scratch_bytes()});
}

absl::StatusOr<Kernel> QuantizeKernel(KernelSetup& setup) {
  if (!IsFloating(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  const bool half_up = setup.attrs().String("round_mode") == "HALF_UP";
  if (setup.dtype(0) == DType::kDouble) {
    return half_up ? QuantizerKernel<double, true>(setup) : QuantizerKernel<double, false>(setup);
  }
  return half_up ? QuantizerKernel<float, true>(setup) : QuantizerKernel<float, false>(setup);
}

// The limits get no gradient.
template <typename T>
Kernel GradientKernel(AxisSplit split) {
  return {[split](const KernelCall& call) {
    PassGradients(call, split, call.Input<T>(2), call.Input<T>(3));
    for (const int limit : {1, 2}) std::fill_n(call.Output<T>(limit), split.size, T{0});
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> QuantizeGradKernel(KernelSetup& setup) {
  if (!IsFloating(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  const AxisSplit split = SplitAtAxisAttr(setup);
  if (setup.dtype(0) == DType::kDouble) return GradientKernel<double>(split);
  return ThroughFloat(setup, GradientKernel<float>(split));
}

}  // namespace

void AddQuantizationKernels(KernelRegistry& registry) {
  registry.insert({
      {"QuantizeAndDequantizeV2", QuantizeKernel},
      {"QuantizeAndDequantizeV3", QuantizeKernel},
      {"QuantizeAndDequantizeV4", QuantizeKernel},
      {"QuantizeAndDequantizeV4Grad", QuantizeGradKernel},
  });
}

}  // namespace graphopt::media
