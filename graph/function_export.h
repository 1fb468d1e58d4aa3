#ifndef GRAPH_FUNCTION_EXPORT_H_
#define GRAPH_FUNCTION_EXPORT_H_

#include <string>

#include "graph/function.h"

namespace graphopt {

// The reverse of instantiation: a function with no attr placeholders that has all of the body's
// nodes, and takes and gives the tensors that the body lists, in that order. It has no attrs.
absl::StatusOr<FunctionSpec> ExportFunction(std::string name, const FunctionBody& body);

}  // namespace graphopt

#endif  // GRAPH_FUNCTION_EXPORT_H_
