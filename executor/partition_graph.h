#ifndef EXECUTOR_PARTITION_GRAPH_H_
#define EXECUTOR_PARTITION_GRAPH_H_

// A cluster as TensorFlow's users know it: an `_XlaCompile` and an `_XlaRun` node.

#include "executor/region.h"
#include "graph/graph_spec.h"

namespace graphopt {

// Their inputs name the nodes that made the values, even if those are in another cluster.
NodeSpec CompileNodeOf(const Region& cluster);
NodeSpec RunNodeOf(const Region& cluster);

// The graph with those two nodes in place of each cluster and of the constants that only clusters
// use. The graph must be one that Partition accepts.
GraphSpec PartitionGraphOf(const Graph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_PARTITION_GRAPH_H_
