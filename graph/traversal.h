#ifndef GRAPH_TRAVERSAL_H_
#define GRAPH_TRAVERSAL_H_

#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace graphopt {

// Whether an edge between such ops closes a TF1 loop: the only kind of cycle that is allowed.
bool IsBackEdge(std::string_view from_op, std::string_view to_op);

// Every node after its data and control inputs, back edges aside, and else by id. A cycle is an
// error that names its nodes.
absl::StatusOr<std::vector<Node*>> TopologicalOrder(const Graph& graph);

// The same order for items numbered from 0, where `inputs[i]` lists what item i follows.
// `name_of` serves the error.
absl::StatusOr<std::vector<int>> TopologicalOrder(
    const std::vector<std::vector<int>>& inputs,
    const std::function<std::string_view(int)>& name_of);

// The nodes that nothing uses, by id.
std::vector<Node*> Sinks(const Graph& graph);

}  // namespace graphopt

#endif  // GRAPH_TRAVERSAL_H_
