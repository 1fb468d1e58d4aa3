#ifndef OPTIMIZER_CLUSTERING_CLUSTERING_H_
#define OPTIMIZER_CLUSTERING_CLUSTERING_H_

#include "optimizer/engine/pass.h"

namespace graphopt {

// What the clustering pass logs for each region that it marks with kClusterAttr.
inline constexpr std::string_view kFormCluster = "FormCluster";

// For a call that must compile: INVALID_ARGUMENT with the name of an op that cannot, if its
// function or one that it leads to needs such an op.
absl::Status CheckCompilable(const Node& call, const FunctionLibrary& library);

}  // namespace graphopt

#endif  // OPTIMIZER_CLUSTERING_CLUSTERING_H_
