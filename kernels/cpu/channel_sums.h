#ifndef KERNELS_CPU_CHANNEL_SUMS_H_
#define KERNELS_CPU_CHANNEL_SUMS_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/cpu/loops.h"
#include "kernels/thread_pool.h"

namespace graphopt {

// Calls `visit(element, channel)` for the outer indices from `begin` to `end`, in the order of
// memory. Calls for different channels must be independent.
template <typename Visit>
void ForEachInChannels(AxisSplit split, int64_t begin, int64_t end, const Visit& visit) {
  for (int64_t first = begin * split.size; first < end * split.size; first += split.size) {
    if (split.inner == 1) {
#pragma GCC ivdep
      for (int64_t c = 0; c < split.size; ++c) visit(first + c, c);
      continue;
    }
    for (int64_t c = 0; c < split.size; ++c) {
      for (int64_t i = 0; i < split.inner; ++i) visit(((first + c) * split.inner) + i, c);
    }
  }
}

// Sums over all but one axis of a tensor, in f64 and in an order that threads do not change.
// `terms(element, channel)` gives what an element adds to each of its channel's `kSums` sums.
template <int kSums>
class ChannelSums {
 public:
  explicit ChannelSums(AxisSplit split)
      : split_(split),
        chunks_(std::clamp<int64_t>(std::min(split.outer, split.outer * split.inner / kLeastTerms),
                                    1, kMostChunks)) {}

  size_t scratch_bytes() const { return chunks_ * kSums * split_.size * sizeof(double); }

  // Returns the first sum of each channel, then the second and so on, at the front of `scratch`.
  template <typename Terms>
  const double* Take(const Terms& terms, void* scratch, ThreadPool& pool) const {
    auto* const sums = static_cast<double*>(scratch);
    const int64_t count = kSums * split_.size;
    pool.ParallelFor(chunks_, split_.outer * split_.inner * count / chunks_ / 2,
                     [&](int64_t begin, int64_t end) {
                       for (int64_t chunk = begin; chunk < end; ++chunk) {
                         SumChunk(terms, split_, split_.outer * chunk / chunks_,
                                  split_.outer * (chunk + 1) / chunks_, sums + (chunk * count));
                       }
                     });
    for (int64_t chunk = 1; chunk < chunks_; ++chunk) {
      for (int64_t i = 0; i < count; ++i) sums[i] += sums[(chunk * count) + i];
    }
    return sums;
  }

 private:
  static constexpr int64_t kLeastTerms = 64;
  static constexpr int64_t kMostChunks = 32;

  template <typename Terms>
  GRAPHOPT_WIDE_VECTORS static void SumChunk(Terms terms, AxisSplit split, int64_t begin,
                                             int64_t end, double* sums) {
    std::fill_n(sums, kSums * split.size, 0.0);
    ForEachInChannels(split, begin, end, [&](int64_t element, int64_t channel) {
      const std::array<double, kSums> values = terms(element, channel);
      for (int i = 0; i < kSums; ++i) sums[(i * split.size) + channel] += values[i];
    });
  }

  AxisSplit split_;
  int64_t chunks_;
};

}  // namespace graphopt

#endif  // KERNELS_CPU_CHANNEL_SUMS_H_
