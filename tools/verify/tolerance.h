#ifndef TOOLS_VERIFY_TOLERANCE_H_
#define TOOLS_VERIFY_TOLERANCE_H_

#include <optional>
#include <string>

#include "graph/graph.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// How far floats may be apart. Other elements must be equal.
struct Tolerance {
  // A share of the expected tensor's largest finite magnitude, since that is what the error of a
  // reordered sum grows with. At 0 the bits must agree, but for NaNs' payloads and subnormals.
  double share = 0;
  // Whether anything may come in place of NaN or an infinity.
  bool excuses_non_finite = false;
};

// What reordered sums may do to the narrowest floats that `graph` has.
Tolerance RoundingTolerance(const Graph& graph);

// What the rules that fired may do to the answers of `before`.
Tolerance ToleranceAfter(const Graph& before, const OptimizerOptions& options,
                         const OptimizerReport& report);

// Says how the tensors differ, if they do. Raises `largest_share` to that of their finite floats.
std::optional<std::string> DifferenceBeyond(const Tolerance& tolerance, const Tensor& actual,
                                            const Tensor& expected, double& largest_share);

}  // namespace graphopt

#endif  // TOOLS_VERIFY_TOLERANCE_H_
