#ifndef TOOLS_COST_NODE_COST_H_
#define TOOLS_COST_NODE_COST_H_

// The cost model: what one run of a node takes, as far as its shapes are known. Counts are doubles,
// which no declared size can overflow, and which are exact up to 2^53.

#include <optional>

#include "graph/graph.h"

namespace graphopt {

// Each is empty if it depends on a size that is unknown.
struct NodeCost {
  std::optional<double> flops;  // A multiply-add is two. docs/cli.md lists the ops that count.
  std::optional<double> bytes;  // Read and written. Strings, handles and lists count as none.
};

// Leaves out the functions that the node runs.
NodeCost CostOf(const Node& node);

std::optional<double> ElementsOf(const Shape& shape);

}  // namespace graphopt

#endif  // TOOLS_COST_NODE_COST_H_
