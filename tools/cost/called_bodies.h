#ifndef TOOLS_COST_CALLED_BODIES_H_
#define TOOLS_COST_CALLED_BODIES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "graph/function.h"

namespace graphopt {

// The function that a node calls, or its branches, or its loop's condition and body.
std::vector<FunctionRef> FunctionsRunBy(const Node& node);

// The body of one of those, on the node's inputs: for a loop, on its first values.
absl::StatusOr<FunctionBody> InstantiateRunBy(const Node& node, const FunctionRef& function,
                                              const GraphHeader& header);

}  // namespace graphopt

#endif  // TOOLS_COST_CALLED_BODIES_H_
