// Conversions between RGB and HSV, and adjustments of hue, saturation and contrast.

#include <algorithm>
#include <cmath>

#include "kernels/cpu/loops.h"
#include "kernels/cpu/widening.h"
#include "kernels/media/bands.h"
#include "kernels/media/families.h"

namespace graphopt::media {
namespace {

template <typename T>
struct Color {
  T first, second, third;

  T Highest() const { return std::max(std::max(first, second), third); }
  T Lowest() const { return std::min(std::min(first, second), third); }
};

template <typename T>
T ClipToUnit(T value) {
  return std::min<T>(std::max<T>(value, 0), 1);
}

template <typename T>
Color<T> ToHsv(Color<T> rgb, T /*amount*/ = 0) {
  const auto [red, green, blue] = rgb;
  const T value = rgb.Highest();
  const T range = value - rgb.Lowest();
  const T slope = (1 / range) * (T{1} / 6);
  T hue = (slope * (red - green)) + (T{4} / 6);
  hue = green == value ? (slope * (blue - red)) + (T{2} / 6) : hue;
  hue = red == value ? slope * (green - blue) : hue;
  hue = range > 0 ? hue : 0;
  return {hue < 0 ? hue + 1 : hue, value > 0 ? range / value : 0, value};
}

// The brightest and fullest color of a hue.
template <typename T>
Color<T> PureColor(T hue) {
  const T sixths = hue * 6;
  return {ClipToUnit(std::abs(sixths - 3) - 1), ClipToUnit(2 - std::abs(sixths - 2)),
          ClipToUnit(2 - std::abs(sixths - 4))};
}

template <typename T>
Color<T> ToRgb(Color<T> hsv, T /*amount*/ = 0) {
  const Color<T> pure = PureColor(hsv.first);
  auto mix = [&](T channel) { return ((1 - hsv.second) + (hsv.second * channel)) * hsv.third; };
  return {mix(pure.first), mix(pure.second), mix(pure.third)};
}

// Keeps the highest and lowest channel value, even where they are negative.
Color<float> TurnHue(Color<float> rgb, float delta) {
  const float hue = ToHsv(rgb).first + delta;
  const Color<float> pure = PureColor(hue - std::floor(hue));
  auto mix = [&](float channel) {
    return rgb.Lowest() + ((rgb.Highest() - rgb.Lowest()) * channel);
  };
  return {mix(pure.first), mix(pure.second), mix(pure.third)};
}

Color<float> ScaleSaturation(Color<float> rgb, float scale) {
  Color<float> hsv = ToHsv(rgb);
  hsv.second = ClipToUnit(hsv.second * scale);
  return ToRgb(hsv);
}

template <typename T, Color<T> (*map)(Color<T>, T)>
GRAPHOPT_WIDE_VECTORS void MapColors(const T* from, T amount, int64_t count, T* __restrict to) {
  for (int64_t i = 0; i < 3 * count; i += 3) {
    const Color<T> color = map({from[i], from[i + 1], from[i + 2]}, amount);
    to[i] = color.first;
    to[i + 1] = color.second;
    to[i + 2] = color.third;
  }
}

// The amount is input 1, if there is one.
template <typename T>
Kernel ColorKernel(const KernelSetup& setup, void (*map)(const T*, T, int64_t, T*)) {
  auto run = [map, count = ElementCount(setup.dims(0)) / 3](const KernelCall& call) {
    const T amount = call.inputs.size() > 1 ? *call.Input<float>(1) : 0;
    call.pool.ParallelFor(count, 8, [&](int64_t begin, int64_t end) {
      map(call.Input<T>(0) + (3 * begin), amount, end - begin, call.Output<T>() + (3 * begin));
    });
    return absl::OkStatus();
  };
  return ThroughFloat(setup, {run});
}

bool ComputesInFloat(const KernelSetup& setup) {
  return FloatForHalves(setup.dtype(0)) == DType::kFloat;
}

template <Color<float> (*map)(Color<float>, float)>
absl::StatusOr<Kernel> FloatColorKernel(KernelSetup& setup) {
  if (!ComputesInFloat(setup)) return setup.Unsupported(setup.dtype(0));
  return ColorKernel<float>(setup, MapColors<float, map>);
}

template <Color<float> (*floats)(Color<float>, float),
          Color<double> (*doubles)(Color<double>, double)>
absl::StatusOr<Kernel> ConversionKernel(KernelSetup& setup) {
  if (setup.dtype(0) != DType::kDouble) return FloatColorKernel<floats>(setup);
  return ColorKernel<double>(setup, MapColors<double, doubles>);
}

// An image goes in blocks of whole pixels, so that few channels still fill vectors. `sums` has room
// for a block, and ends up with the mean of each of its elements' channels.
GRAPHOPT_WIDE_VECTORS void ScaleAroundMeans(const float* from, int64_t size, int64_t channels,
                                            int64_t block, float factor, double* __restrict sums,
                                            float* __restrict to) {
  std::fill_n(sums, block, 0.0);
  for (int64_t first = 0; first < size; first += block) {
    for (int64_t i = 0; i < std::min(block, size - first); ++i) sums[i] += from[first + i];
  }
  for (int64_t i = block - 1; i >= channels; --i) sums[i - channels] += sums[i];
  const int64_t pixels = size / channels;
  for (int64_t i = 0; i < block; ++i) {
    sums[i] = i < channels ? sums[i] / pixels : sums[i - channels];
  }
  for (int64_t first = 0; first < size; first += block) {
    for (int64_t i = 0; i < std::min(block, size - first); ++i) {
      const auto mean = static_cast<float>(sums[i]);
      to[first + i] = ((from[first + i] - mean) * factor) + mean;
    }
  }
}

absl::StatusOr<Kernel> ContrastKernel(KernelSetup& setup) {
  if (!ComputesInFloat(setup)) return setup.Unsupported(setup.dtype(0));
  const std::span<const int64_t> dims = setup.dims(0);
  const int64_t size = ElementCount(dims.last(3));
  const int64_t channels = dims.back();
  const int64_t block = channels < 256 ? 32 * channels : channels;
  const Bands<double> bands(setup, ElementCount(dims) / size, size, block);
  auto run = [=](const KernelCall& call) {
    bands.Run(call, [&](int64_t begin, int64_t end, double* sums) {
      for (int64_t first = begin * size; first < end * size; first += size) {
        ScaleAroundMeans(call.Input<float>(0) + first, size, channels, block, *call.Input<float>(1),
                         sums, call.Output<float>() + first);
      }
    });
    return absl::OkStatus();
  };
  return ThroughFloat(setup, {run, bands.scratch_bytes()});
}

}  // namespace

void AddColorKernels(KernelRegistry& registry) {
  registry.insert({
      {"AdjustContrastv2", ContrastKernel},
      {"AdjustHue", FloatColorKernel<TurnHue>},
      {"AdjustSaturation", FloatColorKernel<ScaleSaturation>},
      {"HSVToRGB", ConversionKernel<ToRgb<float>, ToRgb<double>>},
      {"RGBToHSV", ConversionKernel<ToHsv<float>, ToHsv<double>>},
  });
}

}  // namespace graphopt::media
