#ifndef TOOLS_VERIFY_RANDOM_FEEDS_H_
#define TOOLS_VERIFY_RANDOM_FEEDS_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "tools/verify/trial.h"

namespace graphopt {

// By the name of a placeholder.
using InputTypes = std::map<std::string, ValueType>;

// Adds the placeholders that `trial` needs and does not feed. One that is there already is narrowed
// to what both graphs take.
absl::Status AddUnfedInputs(const Graph& graph, const Trial& trial, InputTypes& inputs);

enum class Draw : uint8_t {
  kSigned,    // Floats from -1 to 1, and integers that suit any index: 0 or 1.
  kPositive,  // Floats above 0 and up to 1, which suit Log and Sqrt, and 1 or 2, which divide.
};

// An open size is 3, and an open rank 0. A lone bool is false in one draw and true in the other.
absl::StatusOr<std::map<std::string, Tensor>> RandomFeeds(const InputTypes& inputs, Draw draw,
                                                          uint64_t seed);

}  // namespace graphopt

#endif  // TOOLS_VERIFY_RANDOM_FEEDS_H_
