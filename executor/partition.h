#ifndef EXECUTOR_PARTITION_H_
#define EXECUTOR_PARTITION_H_

#include <vector>

#include "absl/status/statusor.h"
#include "executor/region.h"

namespace graphopt {

using RegionTest = bool (*)(const Region&);

// The graph's clusters, loops and other nodes, in an order in which they can run. Constants that
// are always live, arguments and nodes with the trait kOutput are left out.
// Those that pass `gathers` come in as few runs as their dependencies allow.
absl::StatusOr<std::vector<Region>> Partition(const Graph& graph, RegionTest gathers = nullptr);

}  // namespace graphopt

#endif  // EXECUTOR_PARTITION_H_
