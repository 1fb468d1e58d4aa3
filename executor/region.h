#ifndef EXECUTOR_REGION_H_
#define EXECUTOR_REGION_H_

#include <string>
#include <vector>

#include "graph/graph.h"

namespace graphopt {

// Values that only plans know, as ports that no node has.
// Live if the node ran, and dead if it did not: how a control edge passes deadness on.
inline constexpr int kSignalPort = -1;
// What a NextIteration node gave in the iteration before.
inline constexpr int kCarriedPort = -2;

// Some nodes of a graph that run as a unit: one node, a cluster, or a TF1 loop. Constants that are
// always live belong to no region, and serve all.
struct Region {
  // A region of one node, whose inputs and outputs are the node's.
  static Region Of(Node* node);

  std::string cluster;       // The name of the cluster that it is, if any.
  std::vector<Node*> nodes;  // In topological order.
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  // Its one node is or follows control flow, so any input may be dead. Signals follow the node's
  // own inputs and outputs.
  bool conditional = false;
  // For a loop, which has no nodes of its own: one iteration. Its inputs come from Enter nodes,
  // and its outputs from Exit nodes.
  // For a step cluster: the regions that run in its place where it is not compiled.
  std::vector<Region> body;
  const GraphHeader* header = nullptr;  // For a step cluster: has its loops' functions.
  // For a step cluster: the inputs whose variables it assigns. A program gives their new values
  // after its outputs.
  std::vector<int> updated;
};

// Whether the node's value is handed to the plan: a feed, or a function's argument.
bool IsArgument(const Node& node);

// The node's value if it is a Const that a tensor can hold, or null.
const Tensor* ConstantOf(const Node& node);

}  // namespace graphopt

#endif  // EXECUTOR_REGION_H_
