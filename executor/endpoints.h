#ifndef EXECUTOR_ENDPOINTS_H_
#define EXECUTOR_ENDPOINTS_H_

#include <string>
#include <vector>

#include "executor/executable.h"
#include "graph/graph.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// What a fed tensor must be.
struct FeedType {
  absl::Status Check(const Tensor& value) const;

  std::string name;
  DType dtype;
  Shape shape;
};

struct AttachedEndpoints {
  Boundary boundary;
  std::vector<FeedType> feeds;
};

// Puts a `_Recv` in place of each feed and hangs a `_Send` on each fetch, so that the optimizer is
// free to rename or drop the user's nodes.
absl::StatusOr<AttachedEndpoints> AttachEndpoints(Graph& graph, const Endpoints& endpoints,
                                                  std::span<const Connection> connections = {});

// These two name the new node after `tensor`.
absl::StatusOr<Node*> AddReceiver(Graph& graph, Value tensor, DType dtype, const Shape& shape);
absl::StatusOr<Node*> AddSender(Graph& graph, Value tensor, Value source);

}  // namespace graphopt

#endif  // EXECUTOR_ENDPOINTS_H_
