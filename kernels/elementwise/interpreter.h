#ifndef KERNELS_ELEMENTWISE_INTERPRETER_H_
#define KERNELS_ELEMENTWISE_INTERPRETER_H_

#include <span>
#include <string_view>

#include "kernels/kernel.h"

namespace graphopt {

// A kernel that interprets the op's definition tile by tile. The inputs are of real dtypes, and
// broadcast to `output` by NumPy's rule.
absl::StatusOr<Kernel> InterpretedKernel(std::string_view op, const AttrMap& attrs,
                                         std::span<const Operand> inputs, const Dims& output);

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_INTERPRETER_H_
