#ifndef GRAPH_LINK_H_
#define GRAPH_LINK_H_

// Between a graph linked by names and the IR.

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/graph_spec.h"

namespace graphopt {

// Refuses repeated names, dangling edges, cycles and nodes that break their signature. Nodes may
// come in any order. An unknown op is no error: it becomes opaque.
absl::StatusOr<Graph> Link(GraphSpec spec);

// Adds `nodes`, which may use those of `graph`. After an error some of them may have been added.
absl::Status LinkInto(Graph& graph, std::vector<NodeSpec> nodes);

NodeSpec Unlink(const Node& node);
// The nodes come in topological order.
absl::StatusOr<GraphSpec> Unlink(const Graph& graph);

}  // namespace graphopt

#endif  // GRAPH_LINK_H_
