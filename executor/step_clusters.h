#ifndef EXECUTOR_STEP_CLUSTERS_H_
#define EXECUTOR_STEP_CLUSTERS_H_

#include <vector>

#include "executor/region.h"
#include "graph/graph.h"

namespace graphopt {

// As Partition, but a While, or several updates of variables, form one cluster with the clusters,
// lists and reads of variables around them. Whether that compiles shows only under real shapes, so
// it keeps those regions as its body. A graph with nodes on GPUs has such clusters only there. The
// graph must outlive the result.
absl::StatusOr<std::vector<Region>> PartitionWithStepClusters(const Graph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_STEP_CLUSTERS_H_
