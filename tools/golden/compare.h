#ifndef TOOLS_GOLDEN_COMPARE_H_
#define TOOLS_GOLDEN_COMPARE_H_

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graph/tensor.h"
#include "tools/golden/traced_run.h"

namespace graphopt {

// Says how the tensors differ, if they do. Floats may be `tolerance * max(1, |expected|)` apart.
// With no tolerance they need the same bits, though any NaN matches any other.
std::optional<std::string> Difference(const Tensor& actual, const Tensor& expected,
                                      double tolerance);

// The same, where `close` judges each float, and each part of a complex number.
using Closeness = absl::FunctionRef<bool(double actual, double expected)>;
std::optional<std::string> Difference(const Tensor& actual, const Tensor& expected,
                                      Closeness close);

// Likewise for a run's values, or its error code, and those of the unoptimized graph.
std::optional<std::string> DifferenceFromUnoptimized(const TracedRun& run, double tolerance);

// "CODE: message".
std::string DescribeError(const absl::Status& status);

}  // namespace graphopt

#endif  // TOOLS_GOLDEN_COMPARE_H_
