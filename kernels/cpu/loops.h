#ifndef KERNELS_CPU_LOOPS_H_
#define KERNELS_CPU_LOOPS_H_

// Pieces of the loops that kernels share.

#include <algorithm>
#include <cstdint>
#include <span>

#include "graph/tensor.h"

// Compiles a function, with all that it calls, for each vector width, and picks one at load time.
// Every version does the same arithmetic in the same order.
#ifdef __clang__
#define GRAPHOPT_WIDE_VECTORS  // Clang, which only lints this code, cannot clone templates.
#else
#define GRAPHOPT_WIDE_VECTORS [[gnu::flatten, gnu::target_clones("avx512f", "avx2", "default")]]
#endif

namespace graphopt {

// A tensor as three axes: one of its own, and all those before and after it.
struct AxisSplit {
  int64_t outer, size, inner;
};

// A negative `axis` counts from the end.
inline AxisSplit SplitAt(std::span<const int64_t> dims, int64_t axis) {
  if (axis < 0) axis += std::ssize(dims);
  return {ElementCount(dims.first(axis)), dims[axis], ElementCount(dims.subspan(axis + 1))};
}

// Folds `count` values with `combine`, for which `identity` is neutral. It keeps a partial result
// for each lane, which fills vectors and makes sums more accurate.
template <typename T, typename Combine>
T FoldLanes(const T* values, int64_t count, T identity, Combine combine) {
  constexpr int kLanes = 16;
  T result = identity;
  int64_t next = 0;
  if (count >= kLanes) {
    T lanes[kLanes];
    std::copy_n(values, kLanes, lanes);
    for (next = kLanes; next + kLanes <= count; next += kLanes) {
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) lanes[i] = combine(lanes[i], values[next + i]);
    }
    for (int i = 0; i < 8; ++i) lanes[i] = combine(lanes[i], lanes[i + 8]);
    for (int i = 0; i < 4; ++i) lanes[i] = combine(lanes[i], lanes[i + 4]);
    result = combine(result, combine(combine(lanes[0], lanes[2]), combine(lanes[1], lanes[3])));
  }
  for (; next < count; ++next) result = combine(result, values[next]);
  return result;
}

}  // namespace graphopt

#endif  // KERNELS_CPU_LOOPS_H_
