// ImageProjectiveTransform, whose eight numbers say where each pixel of the result is read from.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "kernels/media/families.h"
#include "kernels/media/pixels.h"

namespace graphopt::media {
namespace {

constexpr int64_t kCoefficients = 8;

enum class Fill : uint8_t { kConstant, kNearest, kReflect, kWrap };

Fill FillOf(const std::string& mode) {
  if (mode == "CONSTANT") return Fill::kConstant;
  if (mode == "NEAREST") return Fill::kNearest;
  return mode == "REFLECT" ? Fill::kReflect : Fill::kWrap;
}

float Reflected(float position, float size) {
  const float period = 2 * size;
  const float rest = position - (period * std::trunc(position / period));
  if (position < 0) return rest < -size ? rest + period : -rest - 1;
  return rest >= size ? period - rest - 1 : rest;
}

// As in TensorFlow, turns are counted in units of size - 1, though each is `size` long.
float Wrapped(float position, float size) {
  const float turns = std::trunc(position / (size - 1)) - (position < 0 ? 1.0F : 0.0F);
  return position - (size * turns);
}

// Brings a position onto an axis, unless what lies beyond is a constant.
float Folded(float position, int64_t pixels, Fill fill) {
  const auto size = static_cast<float>(pixels);
  if (fill == Fill::kConstant || (position >= 0 && position <= size - 1)) return position;
  if (pixels == 1) return 0;
  if (fill == Fill::kReflect) position = Reflected(position, size);
  if (fill == Fill::kWrap) position = Wrapped(position, size);
  return std::clamp(position, 0.0F, size - 1);
}

// Integers saturate, because a cast from beyond their range is undefined.
template <typename T>
T FromFloat(float value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<float>(Limits::max())) return Limits::max();
    if (value <= static_cast<float>(Limits::min())) return Limits::min();
  }
  return static_cast<T>(value);
}

struct Projection {
  ImageSizes from, to;
  Fill fill;
  bool blends;
  bool shares_transform;
};

// Reads one image, and a constant around it.
template <typename T>
struct Sampler {
  // Null outside the image, and for NaN. The position is whole.
  const T* PixelAt(float y, float x) const {
    const bool is_inside = y >= 0 && y < static_cast<float>(sizes.height) && x >= 0 &&
                           x < static_cast<float>(sizes.width);
    if (!is_inside) return nullptr;
    return image + (static_cast<int64_t>(y) * sizes.row_size()) +
           (static_cast<int64_t>(x) * sizes.channels);
  }

  void Nearest(float y, float x, T* to) const {
    const T* pixel = PixelAt(std::round(y), std::round(x));
    for (int64_t c = 0; c < sizes.channels; ++c) to[c] = pixel != nullptr ? pixel[c] : outside;
  }

  void Bilinear(float y, float x, T* to) const {
    const float top = std::floor(y);
    const float left = std::floor(x);
    const std::array corners = {PixelAt(top, left), PixelAt(top, left + 1), PixelAt(top + 1, left),
                                PixelAt(top + 1, left + 1)};
    for (int64_t c = 0; c < sizes.channels; ++c) {
      auto at = [&](int i) {
        return static_cast<float>(corners[i] != nullptr ? corners[i][c] : outside);
      };
      auto along_row = [&](int i) { return ((left + 1 - x) * at(i)) + ((x - left) * at(i + 1)); };
      to[c] = FromFloat<T>(((top + 1 - y) * along_row(0)) + ((y - top) * along_row(2)));
    }
  }

  const ImageSizes& sizes;
  const T* image;
  T outside;
};

// Rows count through the whole batch.
template <typename T>
void ProjectRow(const Projection& plan, const KernelCall& call, int64_t row) {
  const int64_t item = row / plan.to.height;
  const float* m = call.Input<float>(1) + (plan.shares_transform ? 0 : item * kCoefficients);
  const Sampler<T> sampler{plan.from,
                           call.Input<T>(0) + (item * plan.from.height * plan.from.row_size()),
                           FromFloat<T>(call.inputs.size() > 3 ? *call.Input<float>(3) : 0)};
  const auto y = static_cast<float>(row % plan.to.height);
  T* to = call.Output<T>() + (row * plan.to.row_size());
  for (int64_t column = 0; column < plan.to.width; ++column, to += plan.to.channels) {
    const auto x = static_cast<float>(column);
    const float depth = (m[6] * x) + (m[7] * y) + 1;
    if (depth == 0) {
      std::fill_n(to, plan.to.channels, sampler.outside);
      continue;
    }
    const float u = Folded(((m[0] * x) + (m[1] * y) + m[2]) / depth, plan.from.width, plan.fill);
    const float v = Folded(((m[3] * x) + (m[4] * y) + m[5]) / depth, plan.from.height, plan.fill);
    plan.blends ? sampler.Bilinear(v, u, to) : sampler.Nearest(v, u, to);
  }
}

absl::StatusOr<Kernel> ProjectionKernel(KernelSetup& setup) {
  void (*project)(const Projection&, const KernelCall&, int64_t) = nullptr;
  VisitAmong<float, double, Half, BFloat16, uint8_t, int32_t, int64_t>(
      setup.dtype(0), [&]<typename T>() { project = ProjectRow<T>; });
  if (project == nullptr) return setup.Unsupported(setup.dtype(0));
  const Projection plan{.from = ImageSizes(setup.dims(0)),
                        .to = ImageSizes(setup.output_dims()),
                        .fill = FillOf(setup.attrs().String("fill_mode")),
                        .blends = setup.attrs().String("interpolation") == "BILINEAR",
                        .shares_transform = setup.dims(1)[0] == 1};
  return Kernel{[=](const KernelCall& call) {
    call.pool.ParallelFor(plan.to.rows(), 30 * plan.to.row_size(), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) project(plan, call, row);
    });
    return absl::OkStatus();
  }};
}

}  // namespace

void AddProjectionKernels(KernelRegistry& registry) {
  registry.emplace("ImageProjectiveTransformV2", ProjectionKernel);
  registry.emplace("ImageProjectiveTransformV3", ProjectionKernel);
}

}  // namespace graphopt::media
