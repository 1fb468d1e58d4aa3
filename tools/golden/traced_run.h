#ifndef TOOLS_GOLDEN_TRACED_RUN_H_
#define TOOLS_GOLDEN_TRACED_RUN_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/session.h"
#include "executor/trace.h"
#include "graph/graph_spec.h"
#include "graph/tensor.h"

namespace graphopt {

inline constexpr double kDefaultTolerance = 1e-5;

struct RunSpec {
  struct Feed {
    std::string name;
    absl::StatusOr<Tensor> value;  // A Tensor, or straight from ParseTensor or ReadNpy.
  };

  std::vector<Feed> feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  Jit jit = Jit::kOff;
  bool fast_math = false;
  std::set<std::string> disabled;  // Passes and rules.
};

struct TracedRun {
  absl::Status status;
  std::vector<Tensor> values;  // In the order of the fetches.
  Trace trace;

  // What was run.
  GraphSpec graph;
  RunSpec spec;
};

// Optimizes and runs `graph` in a fresh session, verifying it after each pass. An error in `graph`
// or in a feed becomes the run's status.
TracedRun RunTraced(absl::StatusOr<GraphSpec> graph, RunSpec spec);

// The same run of the graph as it is written.
TracedRun RunUnoptimized(const TracedRun& run);

}  // namespace graphopt

#endif  // TOOLS_GOLDEN_TRACED_RUN_H_
