// The walk over the windows of a pool, which the pools and their gradients share.

#ifndef KERNELS_LAYERS_POOLING_H_
#define KERNELS_LAYERS_POOLING_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/ops/window.h"
#include "graph/status_macros.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/widening.h"
#include "kernels/kernel.h"

namespace graphopt {

// The input pixels under one window, padding left out.
struct Patch {
  // Calls `visit` with the offset of each pixel's first channel, in their order in memory.
  template <typename Visit>
  void ForEachPixel(const Visit& visit) const {
    for (int64_t z = 0; z < sizes[0]; ++z) {
      for (int64_t y = 0; y < sizes[1]; ++y) {
        const int64_t row = first + (z * strides[0]) + (y * strides[1]);
        for (int64_t x = 0; x < sizes[2]; ++x) visit(row + (x * strides[2]));
      }
    }
  }

  int64_t pixels() const { return sizes[0] * sizes[1] * sizes[2]; }

  // The offset of the first of a channel's greatest elements. There must be a pixel.
  template <typename T>
  int64_t Argmax(const T* input, int64_t channel) const {
    int64_t best = first + channel;
    T peak = input[best];
    ForEachPixel([&](int64_t pixel) {
      best = peak < input[pixel + channel] ? pixel + channel : best;
      peak = std::max(peak, input[pixel + channel]);
    });
    return best;
  }

  int64_t first;
  std::array<int64_t, 3> sizes;
  std::array<int64_t, 3> strides;
};

// Every pool as one over volumes with their channels last. A channels-first tensor is a batch of
// volumes of one channel.
struct Pooling {
  // The pool from `input` to `result` that the node is, or is a gradient of.
  static absl::StatusOr<Pooling> Of(KernelSetup& setup, const Dims& input, const Dims& result);

  int64_t ImageSize() const { return axes[0].input * axes[1].input * axes[2].input * channels; }
  int64_t RowsOfResult() const { return axes[0].output * axes[1].output; }
  int64_t CostOfRow() const;
  // For a row of the results of all images. It starts at column 0 and has no width yet.
  Patch PatchAtRow(int64_t row) const;

  // Calls `visit(patch, offset of the result's pixel)` for the rows from `begin` to `end`.
  template <typename Visit>
  void ForEachPatch(int64_t begin, int64_t end, const Visit& visit) const {
    const WindowAxis& x = axes[2];
    for (int64_t row = begin; row < end; ++row) {
      Patch patch = PatchAtRow(row);
      const int64_t row_start = patch.first;
      for (int64_t column = 0; column < x.output; ++column) {
        const auto [left, width] = Covered(x, column);
        patch.first = row_start + (left * channels);
        patch.sizes[2] = width;
        visit(patch, ((row * x.output) + column) * channels);
      }
    }
  }

  template <typename Visit>
  GRAPHOPT_WIDE_VECTORS void ForEachPatchWithVectors(int64_t begin, int64_t end,
                                                     const Visit& visit) const {
    ForEachPatch(begin, end, visit);
  }

  // Only float is worth a copy of the code for each instruction set.
  template <typename T, typename Visit>
  void ForEachPatchOf(int64_t begin, int64_t end, const Visit& visit) const {
    if constexpr (std::is_same_v<T, float>) {
      ForEachPatchWithVectors(begin, end, visit);
    } else {
      ForEachPatch(begin, end, visit);
    }
  }

  // Calls `visit<kLanes>(first channel)` for blocks of channels whose values fit in registers.
  template <typename Visit>
  void ForEachBlock(const Visit& visit) const {
    constexpr int kLanes = 16;
    int64_t channel = 0;
    for (; channel + kLanes <= channels; channel += kLanes)
      visit.template operator()<kLanes>(channel);
    for (; channel + 4 <= channels; channel += 4) visit.template operator()<4>(channel);
    for (; channel < channels; ++channel) visit.template operator()<1>(channel);
  }

  // ForEachPatch for an output that is shaped like the pool's result.
  template <typename T = void, typename Visit>
  absl::Status Gather(const KernelCall& call, const Visit& visit) const {
    call.pool.ParallelFor(images * RowsOfResult(), CostOfRow(), [&](int64_t begin, int64_t end) {
      ForEachPatchOf<T>(begin, end, visit);
    });
    return absl::OkStatus();
  }

  // ForEachPatch for an output of T that is shaped like the pool's input, and starts as zeros.
  template <typename T, typename Visit>
  absl::Status Scatter(const KernelCall& call, const Visit& visit) const {
    call.pool.ParallelFor(images, 4 * ImageSize(), [&](int64_t begin, int64_t end) {
      for (int64_t image = begin; image < end; ++image) {
        std::fill_n(call.Output<T>() + (image * ImageSize()), ImageSize(), 0);
        ForEachPatchOf<T>(image * RowsOfResult(), (image + 1) * RowsOfResult(), visit);
      }
    });
    return absl::OkStatus();
  }

  // The first input position under the window of an output position, and how many there are.
  static std::pair<int64_t, int64_t> Covered(const WindowAxis& axis, int64_t position) {
    const int64_t start = (position * axis.stride) - axis.pad_before;
    const int64_t first = std::max<int64_t>(start, 0);
    return {first, std::min(start + axis.size, axis.input) - first};
  }

  std::array<WindowAxis, 3> axes;
  int64_t images = 0;
  int64_t channels = 1;
};

// How the ops "WithArgmax" name an element of the input.
struct ArgmaxFormat {
  static absl::StatusOr<ArgmaxFormat> Of(const KernelSetup& setup);

  bool is_int32;
  bool counts_batch;  // Otherwise each image counts from 0.
};

// The kernel that calls `loop<T>()(pooling, call)`, where T is the wide type of output 0, and must
// be among `Types`.
template <typename... Types, typename Loop>
absl::StatusOr<Kernel> PoolKernel(KernelSetup& setup, const Dims& input, const Dims& result,
                                  const Loop& loop) {
  ASSIGN_OR_RETURN(const Pooling pooling, Pooling::Of(setup, input, result));
  Kernel kernel;
  VisitAmong<Types...>(WideType(setup.output_dtype()), [&]<typename T>() {
    kernel.run = std::bind_front(loop.template operator()<T>(), pooling);
  });
  if (!kernel.run) return setup.Unsupported(setup.output_dtype());
  return ThroughWideTypes(setup, std::move(kernel));
}

template <typename Loop>
absl::StatusOr<Kernel> RealPoolKernel(KernelSetup& setup, const Dims& input, const Dims& result,
                                      const Loop& loop) {
  return PoolKernel<float, double, int32_t, int64_t, uint64_t>(setup, input, result, loop);
}

}  // namespace graphopt

#endif  // KERNELS_LAYERS_POOLING_H_
