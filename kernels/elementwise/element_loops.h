#ifndef KERNELS_ELEMENTWISE_ELEMENT_LOOPS_H_
#define KERNELS_ELEMENTWISE_ELEMENT_LOOPS_H_

// Kernels for what a ScalarProgram cannot say, such as arithmetic on complex numbers and strings.
// They call a C++ function on one element of each input.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/kernel.h"

namespace graphopt {

// Adjacent elements of the output, and where their operands are.
struct ElementRun {
  static constexpr int kMaxInputs = 3;

  std::array<const void*, kMaxInputs> inputs;
  std::array<int64_t, kMaxInputs> steps;  // 1, or 0 where an input repeats.
  void* output;
  int64_t count;
};

struct ElementLoop {
  std::string_view op;
  DType dtype;  // Of the last input.
  DType result;
  void (*run)(const ElementRun&);
  int cost;  // Roughly the processor cycles for an element.
};

using ElementLoops = std::vector<ElementLoop>;

ElementLoops ComplexLoops();
ElementLoops SpecialFunctionLoops();
ElementLoops StringLoops();

// The inputs broadcast to `output` by NumPy's rule.
Kernel LoopKernel(const ElementLoop& loop, std::span<const Operand> inputs, const Dims& output);

// `Function` is a lambda with no captures.
template <typename Function, typename Result, typename... Operands>
void RunOnElements(const ElementRun& given) {
  [run = given]<size_t... input>(std::index_sequence<input...>) {
    auto* const results = static_cast<Result*>(run.output);
    for (int64_t i = 0; i < run.count; ++i) {
      results[i] =
          Function()(static_cast<const Operands*>(run.inputs[input])[i * run.steps[input]]...);
    }
  }(std::index_sequence_for<Operands...>());
}

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_ELEMENT_LOOPS_H_
