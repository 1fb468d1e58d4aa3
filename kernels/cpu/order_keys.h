#ifndef KERNELS_CPU_ORDER_KEYS_H_
#define KERNELS_CPU_ORDER_KEYS_H_

// Elements of any real dtype as integers in the same order, so that one loop sorts, searches or
// hashes them all. Both zeros have one key.

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <type_traits>

#include "graph/dtype.h"

namespace graphopt {

// The key of every NaN. No float has any of the 2^51 keys just below it.
inline constexpr uint64_t kNanKey = UINT64_MAX;

template <typename T>
uint64_t OrderKey(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_class_v<T>) {
    return OrderKey(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : static_cast<double>(value));
    const uint64_t key = (bits & kSign) != 0 ? ~bits : bits | kSign;
    return std::isnan(value) ? kNanKey : key;
  } else {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

inline void WriteOrderKeys(DType dtype, const void* values, std::span<uint64_t> keys) {
  VisitReal(dtype, [&]<typename T>() {
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = OrderKey(static_cast<const T*>(values)[i]);
  });
}

}  // namespace graphopt

#endif  // KERNELS_CPU_ORDER_KEYS_H_
