#ifndef KERNELS_CPU_EXPONENTIALS_H_
#define KERNELS_CPU_EXPONENTIALS_H_

// The steps of a softmax, which the cross entropies take too.

#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "kernels/cpu/loops.h"

namespace graphopt {

// The greatest value. It may miss a NaN, which then reaches the sum of the exponentials.
template <typename T>
T PeakOfRow(const T* values, int64_t size) {
  return FoldLanes(values, size, -std::numeric_limits<T>::infinity(),
                   [](T a, T b) { return a > b ? a : b; });
}

// e^x within a few ulp for x <= 0, without branches or calls. NaN stays NaN.
inline float ExpOfNegative(float x) {
  constexpr float kRounder = 0x1.8p23F;     // Adding it leaves an integer in the low bits.
  constexpr float kLn2High = 0x1.62e4p-1F;  // Its multiples are exact.
  constexpr float kLn2Low = 0x1.7f7d1cp-20F;
  constexpr float kLeastNormal = -87.33654F;
  const float rounded = (x * 0x1.715476p0F) + kRounder;
  const float halvings = rounded - kRounder;
  const float r = (x - (halvings * kLn2High)) - (halvings * kLn2Low);
  // The Taylor series up to r^7, in pairs of terms that do not wait for each other.
  const float r2 = r * r;
  const float low = (1.0F / 2) + (r * (1.0F / 6));
  const float middle = (1.0F / 24) + (r * (1.0F / 120));
  const float high = (1.0F / 720) + (r * (1.0F / 5040));
  const float series = 1 + (r + (r2 * (low + (r2 * (middle + (r2 * high))))));
  const auto scale = std::bit_cast<float>((std::bit_cast<uint32_t>(rounded) + 127) << 23);
  return x < kLeastNormal ? 0 : series * scale;
}

inline double ExpOfNegative(double x) { return std::exp(x); }

template <typename T>
T SumRow(const T* values, int64_t size) {
  constexpr int64_t kChunk = 2048;  // Bounds the error of a long row.
  T sum = 0;
  for (int64_t i = 0; i < size; i += kChunk) {
    sum += FoldLanes(values + i, std::min(kChunk, size - i), T{0}, std::plus<T>());
  }
  return sum;
}

}  // namespace graphopt

#endif  // KERNELS_CPU_EXPONENTIALS_H_
