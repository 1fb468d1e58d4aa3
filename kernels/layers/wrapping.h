#ifndef KERNELS_LAYERS_WRAPPING_H_
#define KERNELS_LAYERS_WRAPPING_H_

#include <type_traits>

namespace graphopt {

// Integers wrap, which C++ promises of unsigned ones only.
template <typename T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

template <typename T>
T WrappingSum(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

}  // namespace graphopt

#endif  // KERNELS_LAYERS_WRAPPING_H_
