// The resizing ops that filter an image along its height and then along its width. A gradient op
// does the same with the transposed filters.

#include <algorithm>
#include <array>

#include "graph/status_macros.h"
#include "kernels/cpu/loops.h"
#include "kernels/media/axis_filter.h"
#include "kernels/media/bands.h"
#include "kernels/media/families.h"

namespace graphopt::media {
namespace {

enum class Direction { kForward, kBackward };
using Filters = std::array<AxisFilter, 2>;  // Along the height and the width.

void AddWeighted(const float* from, float weight, int64_t count, float* __restrict sums) {
  for (int64_t i = 0; i < count; ++i) sums[i] += from[i] * weight;
}

GRAPHOPT_WIDE_VECTORS void AddWeightedRow(const float* from, float weight, int64_t count,
                                          float* sums) {
  AddWeighted(from, weight, count, sums);
}

GRAPHOPT_WIDE_VECTORS void FilterRow(const float* from, const AxisFilter& filter, int64_t width,
                                     int64_t channels, float* __restrict to) {
  constexpr int64_t kChannelsWorthVectors = 8;
  for (int64_t x = 0; x < width; ++x, to += channels) {
    const std::span<const Tap> taps = filter.TapsOf(x);
    if (channels >= kChannelsWorthVectors) {
      std::fill_n(to, channels, 0.0F);
      for (const Tap tap : taps) {
        AddWeighted(from + (tap.source * channels), tap.weight, channels, to);
      }
      continue;
    }
    for (int64_t c = 0; c < channels; ++c) {
      float sum = 0;
      for (const Tap tap : taps) sum += from[(tap.source * channels) + c] * tap.weight;
      to[c] = sum;
    }
  }
}

// Filters input 0 into the result.
class Resampler {
 public:
  explicit Resampler(const KernelSetup& setup)
      : from_(setup.dims(0)),
        to_(setup.output_dims()),
        reader_(setup.dtype(0)),
        result_dtype_(setup.output_dtype()),
        bands_(setup, to_.rows(), 4 * (from_.row_size() + to_.row_size()),
               from_.row_size() + std::max(from_.row_size(), to_.row_size())) {}

  size_t scratch_bytes() const { return bands_.scratch_bytes(); }

  void Run(const KernelCall& call, const Filters& filters) const {
    const int64_t size = from_.row_size();
    bands_.Run(call, [&](int64_t begin, int64_t end, float* sums) {
      float* buffer = sums + size;
      for (int64_t row = begin; row < end; ++row) {
        std::fill_n(sums, size, 0.0F);
        const int64_t top = row / to_.height * from_.height;
        for (const Tap tap : filters[0].TapsOf(row % to_.height)) {
          const float* source =
              reader_.Read(call.inputs[0], (top + tap.source) * size, size, buffer);
          AddWeightedRow(source, tap.weight, size, sums);
        }
        FilterRow(sums, filters[1], to_.width, to_.channels, buffer);
        WriteFloats(buffer, to_.row_size(), result_dtype_, call.outputs[0], row * to_.row_size());
      }
    });
  }

 private:
  ImageSizes from_;
  ImageSizes to_;
  FloatReader reader_;
  DType result_dtype_;
  Bands<float> bands_;
};

// The sizes of the image before and after the forward op.
struct Resizing {
  static absl::StatusOr<Resizing> Of(const KernelSetup& setup, Direction direction) {
    if (!IsPixelType(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
    if (!IsFloating(setup.output_dtype())) return setup.Unsupported(setup.output_dtype());
    Resizing resizing{setup.dims(0), setup.output_dims(), direction};
    if (direction == Direction::kBackward) std::swap(resizing.original, resizing.resized);
    return resizing;
  }

  // `make(axis, original, resized)` gives a filter of the forward op: 0 for the height, then 1.
  Filters MakeFilters(absl::FunctionRef<AxisFilter(int, int64_t, int64_t)> make) const {
    auto along = [&](int axis) {
      AxisFilter filter = make(axis, original[axis + 1], resized[axis + 1]);
      return direction == Direction::kForward ? std::move(filter) : filter.Transposed();
    };
    return {along(0), along(1)};
  }

  Dims original;
  Dims resized;
  Direction direction;
};

absl::StatusOr<Kernel> FixedFilterKernel(const KernelSetup& setup, Direction direction,
                                         AxisFilter (*make)(const ResizedAxis&)) {
  ASSIGN_OR_RETURN(const Resizing resizing, Resizing::Of(setup, direction));
  Filters filters = resizing.MakeFilters([&](int /*axis*/, int64_t original, int64_t resized) {
    return make({setup.attrs(), original, resized});
  });
  const Resampler resampler(setup);
  auto run = [resampler, filters = std::move(filters)](const KernelCall& call) {
    resampler.Run(call, filters);
    return absl::OkStatus();
  };
  return Kernel{std::move(run), resampler.scratch_bytes()};
}

template <AxisFilter (*make)(const ResizedAxis&), Direction direction>
absl::StatusOr<Kernel> ResizeKernel(KernelSetup& setup) {
  return FixedFilterKernel(setup, direction, make);
}

template <Direction direction>
absl::StatusOr<Kernel> ScaleAndTranslateKernel(KernelSetup& setup) {
  ASSIGN_OR_RETURN(const Resizing resizing, Resizing::Of(setup, direction));
  ASSIGN_OR_RETURN(const auto window, SamplingWindow::Named(setup.attrs().String("kernel_type")));
  const bool antialias = setup.attrs().Bool("antialias");
  const Resampler resampler(setup);
  auto run = [=](const KernelCall& call) {
    const auto* scale = call.Input<float>(2);
    const auto* translation = call.Input<float>(3);
    if (!(scale[0] > 0 && scale[1] > 0)) {
      return Invalid("scale must be positive, but is [", scale[0], ",", scale[1], "]");
    }
    resampler.Run(call, resizing.MakeFilters([&](int axis, int64_t original, int64_t resized) {
      return WindowFilter(window, antialias, {original, resized, scale[axis], translation[axis]});
    }));
    return absl::OkStatus();
  };
  return Kernel{std::move(run), resampler.scratch_bytes()};
}

}  // namespace

void AddFilterKernels(KernelRegistry& registry) {
  using enum Direction;
  registry.insert({
      {"ResizeArea", ResizeKernel<AreaFilter, kForward>},
      {"ResizeBicubic", ResizeKernel<CubicFilter, kForward>},
      {"ResizeBicubicGrad", ResizeKernel<CubicFilter, kBackward>},
      {"ResizeBilinearGrad", ResizeKernel<LinearFilter, kBackward>},
      {"ScaleAndTranslate", ScaleAndTranslateKernel<kForward>},
      {"ScaleAndTranslateGrad", ScaleAndTranslateKernel<kBackward>},
  });
}

}  // namespace graphopt::media
