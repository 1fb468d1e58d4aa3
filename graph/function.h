#ifndef GRAPH_FUNCTION_H_
#define GRAPH_FUNCTION_H_

#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace graphopt {

// The function that a node with the trait kCall calls, with the attrs that it passes.
FunctionRef Callee(const Node& call);

// A function's body under one set of attrs.
struct FunctionBody {
  Graph graph;
  std::vector<Node*> arguments;        // `_Arg` nodes, in the order of the call's inputs.
  std::vector<Node*> results;          // `_Retval` nodes, in the order of the call's results.
  std::vector<Node*> control_results;  // Nodes that run even if no result needs them.
};

// Links the body that `call` runs, and checks that its arguments and results match the call's.
// The body's graph gets `header`, which has the function.
absl::StatusOr<FunctionBody> InstantiateCall(const Node& call, const GraphHeader& header);

// The same for any function that `user` runs, such as a branch of an If, on arguments of these
// types. Its results must have the dtypes `results`; kUnknown admits any.
absl::StatusOr<FunctionBody> InstantiateFunction(const Node& user, FunctionRef callee,
                                                 std::span<const ValueType> arguments,
                                                 std::span<const DType> results,
                                                 const GraphHeader& header);

}  // namespace graphopt

#endif  // GRAPH_FUNCTION_H_
