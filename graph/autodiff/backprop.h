#ifndef GRAPH_AUTODIFF_BACKPROP_H_
#define GRAPH_AUTODIFF_BACKPROP_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace graphopt::autodiff {

// A value to differentiate, and the gradient that it starts with.
struct Seed {
  Value value;
  Value gradient;
};

// A value to differentiate by.
struct Source {
  Value value;
  // Of its gradient: its own, or for the handle of a variable that of the variable. A handle with
  // its own dtype is not differentiated by, and stands in for its gradient.
  DType dtype;
};

// Adds the nodes that compute, in reverse mode, the gradient of each source. It is zeros if no seed
// depends on the source. Some of the new nodes may be unused. An op with no gradient between a
// source and a seed is NOT_FOUND.
absl::StatusOr<std::vector<Value>> AddGradients(Graph& graph, std::span<const Seed> seeds,
                                                std::span<const Source> sources);

}  // namespace graphopt::autodiff

#endif  // GRAPH_AUTODIFF_BACKPROP_H_
