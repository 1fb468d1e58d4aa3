#ifndef TESTS_RANDOM_GRAPHS_FIDELITY_H_
#define TESTS_RANDOM_GRAPHS_FIDELITY_H_

// How closely a result must match the unoptimized one. Ops are only composed where the answer
// follows from docs/numerics.md, so that no tolerance has to cover an error that a later op
// magnifies.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "graph/tensor.h"

namespace graphopt::random_graphs {

enum class Fidelity : uint8_t {
  kBits,   // The same bits, though any NaN equals any other. Under fast math, as kValue.
  kValue,  // The same number, but a zero may have either sign: an exact sum in another order.
  kClose,  // Rounded in another way. NaN and infinities stay.
};

// What the example of a term says of its value in a run.
enum class Certainty : uint8_t {
  kTame,   // It is the value, and that is tame (see IsTame), as are those that it came from.
  kSizes,  // It has the value's sizes.
  kDType,  // No more than the dtype.
};

// A tensor of the graph that is being built.
struct Term {
  std::string name;
  DType dtype = DType::kUnknown;
  Tensor example;  // For a variable, of what it holds.
  Certainty certainty = Certainty::kSizes;
  Fidelity fidelity = Fidelity::kBits;
  int depth = 0;  // The number of branches, loops and functions around it.

  const Dims& dims() const { return example.dims(); }
  int rank() const { return example.rank(); }
};

// That of `result`, which `op` computes from `inputs`. Nothing if there is no telling.
std::optional<Fidelity> FidelityOf(std::string_view op, std::span<const Term> inputs,
                                   const Tensor& result, bool fast_math);

// For Difference.
double ToleranceFor(Fidelity fidelity, bool fast_math);

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_FIDELITY_H_
