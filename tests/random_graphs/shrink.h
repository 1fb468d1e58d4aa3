#ifndef TESTS_RANDOM_GRAPHS_SHRINK_H_
#define TESTS_RANDOM_GRAPHS_SHRINK_H_

#include "absl/functional/function_ref.h"
#include "tests/random_graphs/case.h"

namespace graphopt::random_graphs {

// A smaller case that still `fails`. It drops endpoints and control edges, fetches earlier tensors,
// and feeds the values of others. The bodies of functions stay as they are.
Case Shrink(Case test, absl::FunctionRef<bool(const Case&)> fails);

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_SHRINK_H_
