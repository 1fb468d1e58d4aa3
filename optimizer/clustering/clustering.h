#ifndef OPTIMIZER_CLUSTERING_CLUSTERING_H_
#define OPTIMIZER_CLUSTERING_CLUSTERING_H_

#include "optimizer/engine/pass.h"

namespace graphopt {

// Gives kClusterAttr to the nodes of each region that is to be compiled, and logs each region as
// kFormCluster.
absl::Status Cluster(const PassContext& context);

inline constexpr std::string_view kFormCluster = "FormCluster";

}  // namespace graphopt

#endif  // OPTIMIZER_CLUSTERING_CLUSTERING_H_
