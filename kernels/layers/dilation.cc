// The dilation of morphology, and its gradients: a convolution that takes the greatest of sums.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/ops/window.h"
#include "graph/status_macros.h"
#include "kernels/cpu/widening.h"
#include "kernels/kernel.h"
#include "kernels/layers/wrapping.h"

namespace graphopt {
namespace {

enum Input { kImage, kFilter, kGradient };

// The offsets of two elements that are added.
struct Pair {
  int64_t image, filter;
};

struct Dilation {
  // The pairs of the first channel under a window, after one that stands in if no sum exceeds the
  // lowest number: as in TensorFlow, the corner of the window and the first tap.
  void ListPairs(int64_t at, std::vector<Pair>& pairs) const {
    const WindowAxis& y = window.axes[0];
    const WindowAxis& x = window.axes[1];
    const int64_t position = at % (y.output * x.output);
    const int64_t origin = at / (y.output * x.output) * y.input * x.input;
    const int64_t top = std::max<int64_t>((position / x.output * y.stride) - y.pad_before, 0);
    const int64_t left = std::max<int64_t>((position % x.output * x.stride) - x.pad_before, 0);
    pairs.assign(1, {(origin + (top * x.input) + left) * channels, 0});
    for (int64_t tap = 0; tap < y.size * x.size; ++tap) {
      const int64_t pixel = window.PixelUnder(position, tap);
      if (pixel != Window::kPadding) pairs.push_back({(origin + pixel) * channels, tap * channels});
    }
  }

  // Calls `visit(offset in the result, greatest sum, its pair)` for these pixels of the result.
  template <typename T>
  void ForEachPeak(const KernelCall& call, int64_t begin, int64_t end,
                   absl::FunctionRef<void(int64_t, T, Pair)> visit) const {
    std::vector<Pair> pairs;
    for (int64_t at = begin; at < end; ++at) {
      ListPairs(at, pairs);
      for (int64_t c = 0; c < channels; ++c) {
        T peak = std::numeric_limits<T>::lowest();
        Pair best = pairs[0];
        for (const Pair pair : std::span(pairs).subspan(1)) {
          const T sum = WrappingSum(call.Input<T>(kImage)[pair.image + c],
                                    call.Input<T>(kFilter)[pair.filter + c]);
          if (sum > peak) {
            peak = sum;
            best = pair;
          }
        }
        visit((at * channels) + c, peak, {best.image + c, best.filter + c});
      }
    }
  }

  Window window;
  int64_t pixels;  // Of the results of all images.
  int64_t channels;
  int64_t output_size;
  int64_t Pair::* receiver;  // The operand whose gradient is asked for, or null.
};

template <typename T>
absl::Status Dilate(const Dilation& dilation, const KernelCall& call) {
  T* const output = call.Output<T>();
  if (dilation.receiver != nullptr) {
    std::fill_n(output, dilation.output_size, 0);
    dilation.ForEachPeak<T>(call, 0, dilation.pixels, [&](int64_t at, T /*peak*/, Pair pair) {
      T& sum = output[pair.*dilation.receiver];
      sum = WrappingSum(sum, call.Input<T>(kGradient)[at]);
    });
    return absl::OkStatus();
  }
  auto store = [&](int64_t at, T peak, Pair /*pair*/) { output[at] = peak; };
  const int64_t cost = 2 * dilation.window.Count(&WindowAxis::size) * dilation.channels;
  call.pool.ParallelFor(dilation.pixels, cost, [&](int64_t begin, int64_t end) {
    dilation.ForEachPeak<T>(call, begin, end, store);
  });
  return absl::OkStatus();
}

template <int64_t Pair::* kReceiver>
absl::StatusOr<Kernel> DilationKernel(KernelSetup& setup) {
  const Dims& image = setup.dims(kImage);
  const Dims& filter = setup.dims(kFilter);
  ASSIGN_OR_RETURN(const Window window, WindowOf(setup.attrs(), image, {filter[0], filter[1]}));
  const Dilation dilation{window, image[0] * window.Count(&WindowAxis::output), image[3],
                          ElementCount(setup.output_dims()), kReceiver};
  absl::Status (*run)(const Dilation&, const KernelCall&) = nullptr;
  VisitAmong<float, double, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
             uint64_t>(FloatForHalves(setup.output_dtype()),
                       [&]<typename T>() { run = Dilate<T>; });
  if (run == nullptr) return setup.Unsupported(setup.output_dtype());
  return ThroughFloat(setup, {std::bind_front(run, dilation)});
}

}  // namespace

void AddDilationKernels(KernelRegistry& registry) {
  registry["Dilation2D"] = DilationKernel<nullptr>;
  registry["Dilation2DBackpropInput"] = DilationKernel<&Pair::image>;
  registry["Dilation2DBackpropFilter"] = DilationKernel<&Pair::filter>;
}

}  // namespace graphopt
