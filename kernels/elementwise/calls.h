#ifndef KERNELS_ELEMENTWISE_CALLS_H_
#define KERNELS_ELEMENTWISE_CALLS_H_

// Lets a definition call a scalar function on each of its f32 or f64 lanes.

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/elementwise/lanes.h"

namespace graphopt::algebra {

// The C library looks at bits, so it does not take subnormals as zero by itself.
template <typename T>
T Flushed(T x) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const auto bits = std::bit_cast<Bits>(x);
  const bool is_tiny = (bits & std::bit_cast<Bits>(std::numeric_limits<T>::infinity())) == 0;
  return is_tiny ? std::bit_cast<T>(bits & std::bit_cast<Bits>(-T{0})) : x;
}

template <typename Function, typename... Operands>
auto CallFlushed(Operands... operands) {
  return Flushed(Function()(Flushed(operands)...));
}

template <typename T, typename /*Ignored*/>
using Each = T;

// `Function` is a generic lambda with no captures. If it is a function of <math.h>, its `name` lets
// a GPU call its own.
template <typename Function, typename... Rest>
Lanes Call(std::string_view name, Function /*function*/, Lanes first, Rest... rest) {
  const auto address =
      first.type() == DType::kFloat
          ? reinterpret_cast<uint64_t>(&CallFlushed<Function, float, Each<float, Rest>...>)
          : reinterpret_cast<uint64_t>(&CallFlushed<Function, double, Each<double, Rest>...>);
  const Lanes result = Apply(Primitive::kCall, {first, rest...}, address);
  result.program().NameFunction(address, name);
  return result;
}

template <typename Function, typename... Rest>
Lanes Call(Function function, Lanes first, Rest... rest) {
  return Call("", function, first, rest...);
}

}  // namespace graphopt::algebra

#endif  // KERNELS_ELEMENTWISE_CALLS_H_
