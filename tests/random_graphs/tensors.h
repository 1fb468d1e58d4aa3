#ifndef TESTS_RANDOM_GRAPHS_TENSORS_H_
#define TESTS_RANDOM_GRAPHS_TENSORS_H_

#include "graph/tensor.h"
#include "tests/random_graphs/dice.h"

namespace graphopt::random_graphs {

enum class Flavor : uint8_t {
  kWhole,     // Small whole numbers.
  kPositive,  // Small whole numbers from 1 up.
  kSpecial,   // Small whole numbers, -0, NaN and infinities.
  kWild,      // Also fractions, and the ends of the dtype's range. Never a subnormal.
};

// Sizes that are often 1, and at times 0 or longer than a vector register.
Dims RandomDims(Dice& dice, int rank);
Tensor RandomTensor(Dice& dice, DType dtype, const Dims& dims, Flavor flavor);
Tensor Filled(DType dtype, const Dims& dims, double value);

bool IsFinite(const Tensor& tensor);
// Whether its finite elements are so small and so round that sums of their products are exact.
bool IsTame(const Tensor& tensor);

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_TENSORS_H_
