#include "tools/cli/report_flag.h"

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Empty for a step in a function, whose time is part of its caller's.
std::string NodeOrClusterOf(const StepRecord& step, const Graph& graph) {
  if (step.members.empty()) return graph.Find(step.node) != nullptr ? step.node : "";
  // A session numbers the clusters afresh.
  const Node* const member = graph.Find(step.members.front().node);
  if (member == nullptr) return "";
  const std::string& cluster = member->attrs().String(kClusterAttr);
  return cluster.empty() ? member->name() : cluster;
}

}  // namespace

absl::StatusOr<std::map<std::string, double>> SecondsByNode(const Optimization& optimization,
                                                            const Trial& trial) {
  const Jit jit = optimization.options.clustering == Clustering::kNone ? Jit::kOff : Jit::kAuto;
  ASSIGN_OR_RETURN(const Trace trace, TraceTrial(optimization.after, trial, jit));
  std::map<std::string, double> seconds;
  for (const StepRecord& step : trace) {
    const std::string name = NodeOrClusterOf(step, optimization.after);
    if (!name.empty()) seconds[name] += static_cast<double>(step.duration_nanos) / 1e9;
  }
  return seconds;
}

}  // namespace graphopt
