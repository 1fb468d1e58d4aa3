#ifndef EXECUTOR_REGION_H_
#define EXECUTOR_REGION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace graphopt {

// Some nodes of a graph that run as a unit. Constants belong to no region, and serve all.
struct Region {
  // A region of one node, whose inputs and outputs are the node's.
  static Region Of(Node* node);

  std::string cluster;       // The name of the cluster that it is, if any.
  std::vector<Node*> nodes;  // In topological order.
  std::vector<Value> inputs;
  std::vector<Value> outputs;
};

// Whether the node's value is handed to the plan: a feed, or a function's argument.
bool IsArgument(const Node& node);

// The node's value if it is a Const that a tensor can hold, or null.
const Tensor* ConstantOf(const Node& node);

// The graph's clusters and its other nodes, in an order in which they can run. Constants,
// arguments and nodes with the trait kOutput are left out.
absl::StatusOr<std::vector<Region>> Partition(const Graph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_REGION_H_
