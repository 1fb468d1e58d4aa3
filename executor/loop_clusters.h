#ifndef EXECUTOR_LOOP_CLUSTERS_H_
#define EXECUTOR_LOOP_CLUSTERS_H_

#include <vector>

#include "executor/region.h"
#include "graph/graph.h"

namespace graphopt {

// Makes a cluster of each While and the regions around it that change no state, lists and reads of
// variables included. Whether it compiles shows only under real shapes, so it keeps those regions
// as its body. The graph must outlive the result.
absl::StatusOr<std::vector<Region>> PartitionWithLoopClusters(const Graph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_LOOP_CLUSTERS_H_
