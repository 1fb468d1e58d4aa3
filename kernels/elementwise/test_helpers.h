#ifndef KERNELS_ELEMENTWISE_TEST_HELPERS_H_
#define KERNELS_ELEMENTWISE_TEST_HELPERS_H_

#include <initializer_list>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/elementwise/loops.h"
#include "kernels/prepare.h"

namespace graphopt {

inline constexpr float kInf = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <typename T>
Tensor Vector(const std::vector<T>& values) {
  return Tensor::Of<T>({std::ssize(values)}, values);
}

inline Tensor F32(const std::vector<float>& values) { return Vector(values); }
inline Tensor I32(const std::vector<int32_t>& values) { return Vector(values); }

inline Tensor Apply(std::string_view op, const std::vector<Tensor>& inputs, AttrMap attrs = {}) {
  return Evaluate(op, inputs, std::move(attrs)).value()[0];
}

inline Tensor CastTo(DType dtype, const Tensor& x) { return Apply("Cast", {x}, {{"DstT", dtype}}); }

// Calls `check` as on each kind of processor that this one can stand in for.
template <typename Check>
void ForEachInstructionSet(const Check& check) {
  for (const InstructionSet limit :
       {InstructionSet::kBaseline, InstructionSet::kAvx2, InstructionSet::kAvx512}) {
    LimitInstructionSet(limit);
    if (HostInstructionSet() == limit) check();
  }
}

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_TEST_HELPERS_H_
