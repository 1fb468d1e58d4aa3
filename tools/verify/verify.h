#ifndef TOOLS_VERIFY_VERIFY_H_
#define TOOLS_VERIFY_VERIFY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "optimizer/optimizer.h"
#include "tools/verify/baseline.h"

namespace graphopt {

struct VerifyOptions {
  std::map<std::string, Tensor> feeds;    // By their names in the original graph.
  std::vector<std::string> initializers;  // Among the endpoints' targets.
  Loading loading;                        // Its nodes too.
  uint64_t seed = 0;
  std::optional<double> tolerance;  // In place of the share that suits the rules.
};

// One call of Optimize, with what went in and what came out.
struct Optimization {
  const Graph& before;
  const Endpoints& endpoints;
  const OptimizerOptions& options;
  const Graph& after;
  const OptimizerReport& report;
};

struct Verification {
  Trial trial;  // One of those that ran.
  Comparison comparison;
  // After a difference: a rewrite before which there is none and after which there is one, and its
  // number from 1. Nothing if the graph differs before any rewrite.
  std::optional<Event> culprit;
  int64_t culprit_number = 0;
};

// The answers that the optimized graph must give: those of the original, with its inputs changed as
// the options say.
absl::StatusOr<Baseline> RecordBaseline(const Optimization& optimization,
                                        const VerifyOptions& options);

// Holds the optimized graph against them, and bisects a difference.
absl::StatusOr<Verification> VerifyOptimization(const Optimization& optimization,
                                                const VerifyOptions& options);

}  // namespace graphopt

#endif  // TOOLS_VERIFY_VERIFY_H_
