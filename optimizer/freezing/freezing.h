#ifndef OPTIMIZER_FREEZING_FREEZING_H_
#define OPTIMIZER_FREEZING_FREEZING_H_

#include <map>
#include <set>
#include <span>
#include <string>

#include "graph/graph_spec.h"

namespace graphopt {

NodeSpec ConstantSpec(std::string name, const Tensor& value);

// Whether the node is a resource variable's handle or a reference variable.
bool IsVariable(const NodeSpec& node);

// The variable nodes that the graph and its functions only read. `exposed` are the tensors that
// callers name.
std::set<std::string> ReadOnlyVariables(const GraphSpec& graph,
                                        std::span<const std::string> exposed);

// Turns some of those into constants of the same names. Functions that got their handles are
// replaced by copies that get the values.
void FreezeVariables(GraphSpec& graph, const std::map<std::string, Tensor>& values);

}  // namespace graphopt

#endif  // OPTIMIZER_FREEZING_FREEZING_H_
