#ifndef TOOLS_REPORT_REPORT_H_
#define TOOLS_REPORT_REPORT_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "graph/graph.h"
#include "optimizer/optimizer.h"

namespace graphopt {

struct ReportOptions {
  std::string title;  // Such as the model's path.
  // Of one run, by the name of a node or a cluster of the optimized graph. Without any, the page
  // shows estimated FLOPs alone.
  std::map<std::string, double> seconds_by_node;
};

// Writes the page of docs/report.md, as WriteFile does. `before` is a Clone taken before Optimize.
// Unless that ran with `explain`, the page cannot say what the rules did to each node.
absl::Status WriteReport(const std::string& path, const Graph& before, const Graph& after,
                         const OptimizerReport& report, const ReportOptions& options = {});

}  // namespace graphopt

#endif  // TOOLS_REPORT_REPORT_H_
