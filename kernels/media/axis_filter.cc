#include "kernels/media/axis_filter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "absl/strings/match.h"
#include "graph/status_macros.h"

namespace graphopt::media {
namespace {

// Keys' cubic convolution, whose `slope` is that at a distance of 1.
float CubicWeight(double slope, double x) {
  if (x >= 2) return 0;
  if (x >= 1) return static_cast<float>(slope * (x - 1) * (x - 2) * (x - 2));
  return static_cast<float>(((((slope + 2) * x) - (slope + 3)) * x * x) + 1);
}

float KeysWeight(float x) { return CubicWeight(-0.5, x); }

// Mitchell and Netravali's cubic, with both parameters at 1/3.
float MitchellWeight(float x) {
  if (x >= 2) return 0;
  if (x >= 1) return (2 - x) * (2 - x) * (8 - (7 * x)) / 18;
  return ((((21 * x) - 36) * x * x) + 16) / 18;
}

template <int radius>
float LanczosWeight(float x) {
  if (x > radius) return 0;
  if (x <= 1e-3F) return 1;
  const float angle = std::numbers::pi_v<float> * x;
  return radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
}

float GaussianWeight(float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }
float TriangleWeight(float x) { return std::max(1 - x, 0.0F); }

float BoxWeight(float x) {
  if (x == 0.5F) return 0.5F;
  return x < 0.5F ? 1 : 0;
}

}  // namespace

void AxisFilter::AddTap(int64_t source, float weight) {
  taps_.push_back({static_cast<int32_t>(std::clamp<int64_t>(source, 0, sources_ - 1)), weight});
}

void AxisFilter::Normalize() {
  const std::span<Tap> taps = std::span(taps_).subspan(starts_.back());
  float sum = 0;
  for (const Tap tap : taps) sum += tap.weight;
  const float factor = std::abs(sum) >= 1000 * std::numeric_limits<float>::min() ? 1 / sum : 0;
  for (Tap& tap : taps) tap.weight *= factor;
}

AxisFilter AxisFilter::Transposed() const {
  const int64_t pixels = std::ssize(starts_) - 1;
  AxisFilter transposed(pixels);
  std::vector<size_t> next(sources_ + 1);
  for (const Tap tap : taps_) ++next[tap.source + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  transposed.starts_ = next;
  transposed.taps_.resize(taps_.size());
  for (int32_t pixel = 0; pixel < pixels; ++pixel) {
    for (const Tap tap : TapsOf(pixel)) transposed.taps_[next[tap.source]++] = {pixel, tap.weight};
  }
  return transposed;
}

AxisFilter AreaFilter(const ResizedAxis& axis) {
  AxisFilter filter(axis.original);
  for (int64_t pixel = 0; pixel < axis.resized; ++pixel) {
    const double begin = axis.PositionOf(pixel);
    const double end = axis.PositionOf(pixel + 1);
    const auto first = static_cast<int64_t>(begin);
    if (end < first + 1) {
      filter.AddTap(first, 1);  // The rounded ends would give a share that is not quite 1.
    } else {
      for (int64_t source = first; source < end; ++source) {
        const double covered = std::min<double>(source + 1, end) - std::max<double>(source, begin);
        filter.AddTap(source, static_cast<float>(covered / axis.step));
      }
    }
    filter.FinishPixel();
  }
  return filter;
}

// With half-pixel centres, sources outside the image are dropped. Otherwise its edge repeats.
AxisFilter CubicFilter(const ResizedAxis& axis) {
  constexpr float kSubpixels = 1024;  // TensorFlow rounds positions to these.
  const bool drops = axis.half_pixel_centers;
  AxisFilter filter(axis.original);
  for (int64_t pixel = 0; pixel < axis.resized; ++pixel) {
    const float position = axis.PositionOf(pixel);
    const float below = std::floor(position);
    const float fraction = std::rint((position - below) * kSubpixels) / kSubpixels;
    for (int offset = -1; offset <= 2; ++offset) {
      const int64_t source = static_cast<int64_t>(below) + offset;
      const float weight = CubicWeight(drops ? -0.5 : -0.75, std::abs(offset - fraction));
      filter.AddTap(source, drops && (source < 0 || source >= axis.original) ? 0 : weight);
    }
    if (drops) filter.Normalize();
    filter.FinishPixel();
  }
  return filter;
}

AxisFilter LinearFilter(const ResizedAxis& axis) {
  AxisFilter filter(axis.original);
  for (int64_t pixel = 0; pixel < axis.resized; ++pixel) {
    const auto [lower, upper, fraction] = Neighbours::Of(axis.PositionOf(pixel), axis.original);
    filter.AddTap(lower, 1 - fraction);
    filter.AddTap(upper, fraction);
    filter.FinishPixel();
  }
  return filter;
}

absl::StatusOr<SamplingWindow> SamplingWindow::Named(std::string_view name) {
  constexpr std::pair<std::string_view, SamplingWindow> kWindows[] = {
      {"box", {1, BoxWeight}},
      {"gaussian", {1.5, GaussianWeight}},
      {"keyscubic", {2, KeysWeight}},
      {"lanczos1", {1, LanczosWeight<1>}},
      {"lanczos3", {3, LanczosWeight<3>}},
      {"lanczos5", {5, LanczosWeight<5>}},
      {"mitchellcubic", {2, MitchellWeight}},
      {"triangle", {1, TriangleWeight}},
  };
  for (const auto& [known, window] : kWindows) {
    if (absl::EqualsIgnoreCase(name, known)) return window;
  }
  return Invalid("kernel_type \"", name, "\" is not known");
}

AxisFilter WindowFilter(SamplingWindow window, bool antialias, const Placement& placement) {
  const float step = 1 / placement.scale;
  const float origin = -step * placement.translation;
  const float stretch = antialias ? std::max(step, 1.0F) : 1;
  const float reach = window.radius * stretch;
  const auto size = static_cast<float>(placement.sources);
  auto within = [&](float source) {
    return static_cast<int64_t>(std::clamp(source, 0.F, size - 1));
  };
  AxisFilter filter(placement.sources);
  for (int64_t pixel = 0; pixel < placement.pixels; ++pixel) {
    const float centre = ((static_cast<float>(pixel) + 0.5F) * step) + origin;
    if (centre >= 0 && centre <= size) {
      const int64_t last = within(std::floor(centre + reach - 0.5F));
      for (int64_t source = within(std::ceil(centre - reach - 0.5F)); source <= last; ++source) {
        const float distance = std::abs(static_cast<float>(source) + 0.5F - centre);
        filter.AddTap(source, window.weight(distance * (1 / stretch)));
      }
      filter.Normalize();
    }
    filter.FinishPixel();
  }
  return filter;
}

}  // namespace graphopt::media
