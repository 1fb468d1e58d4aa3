#ifndef TOOLS_REPORT_GRAPH_DATA_H_
#define TOOLS_REPORT_GRAPH_DATA_H_

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "tools/json/json.h"
#include "tools/report/string_table.h"

namespace graphopt {

// An array of the main graph and then of each function that it leads to, typed as at its first
// call. Each lists its nodes in topological order, with one array for each property.
absl::StatusOr<Json> DescribeGraphAndBodies(const Graph& graph, StringTable& strings);

}  // namespace graphopt

#endif  // TOOLS_REPORT_GRAPH_DATA_H_
