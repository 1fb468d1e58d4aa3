#ifndef KERNELS_MEDIA_CHANNELS_H_
#define KERNELS_MEDIA_CHANNELS_H_

// Loops over tensors whose channels each have parameters of their own.

#include <algorithm>
#include <optional>

#include "kernels/cpu/loops.h"
#include "kernels/kernel.h"

namespace graphopt::media {

// Without an axis, all elements are of one channel.
inline AxisSplit SplitAtChannels(const Dims& dims, std::optional<int64_t> axis) {
  const AxisSplit split = axis ? SplitAt(dims, *axis) : AxisSplit{1, 1, ElementCount(dims)};
  return split.size == 1 ? AxisSplit{1, 1, split.outer * split.inner} : split;
}

// Calls `visit(element, channel)` for the elements from `begin` to `end`, in loops that vectorize.
template <typename Visit>
void ForEachElement(AxisSplit split, int64_t begin, int64_t end, Visit visit) {
  while (begin < end) {
    const int64_t channel = begin / split.inner % split.size;
    const int64_t run =
        split.inner == 1 ? split.size - channel : split.inner - (begin % split.inner);
    const int64_t count = std::min(run, end - begin);
    if (split.inner == 1) {
      for (int64_t i = 0; i < count; ++i) visit(begin + i, channel + i);
    } else {
      for (int64_t i = 0; i < count; ++i) visit(begin + i, channel);
    }
    begin += count;
  }
}

template <typename T, typename Map>
GRAPHOPT_WIDE_VECTORS void MapElements(AxisSplit split, int64_t begin, int64_t end,
                                       const Map* __restrict maps, const T* __restrict from,
                                       T* __restrict to) {
  ForEachElement(split, begin, end, [=](int64_t i, int64_t c) { to[i] = maps[c](from[i]); });
}

// Makes result 0 from input 0 with the function of each element's channel.
template <typename T, typename Map>
void MapChannels(const KernelCall& call, AxisSplit split, const Map* maps) {
  call.pool.ParallelFor(split.outer * split.size * split.inner, 2, [&](int64_t begin, int64_t end) {
    MapElements(split, begin, end, maps, call.Input<T>(0), call.Output<T>());
  });
}

// Makes result 0 from the gradients of input 0, where the values of input 1 are within their
// channel's limits.
template <typename T>
void PassGradients(const KernelCall& call, AxisSplit split, const T* lows, const T* highs) {
  const T* gradients = call.Input<T>(0);
  const T* values = call.Input<T>(1);
  T* to = call.Output<T>();
  call.pool.ParallelFor(split.outer * split.size * split.inner, 2, [=](int64_t begin, int64_t end) {
    ForEachElement(split, begin, end, [=](int64_t i, int64_t c) {
      const T value = values[i];
      const T high = highs[c];
      to[i] = gradients[i] * (value >= lows[c] && value <= high ? T{1} : T{0});
    });
  });
}

}  // namespace graphopt::media

#endif  // KERNELS_MEDIA_CHANNELS_H_
