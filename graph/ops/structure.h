#ifndef GRAPH_OPS_STRUCTURE_H_
#define GRAPH_OPS_STRUCTURE_H_

#include <string_view>

namespace graphopt {

// On `_Recv` and `_Arg`: the shape that the value is checked or known to have.
inline constexpr std::string_view kArgumentShapeAttr = "_shape";

// On a node that clustering took: the name of its cluster, as a string. It is not TensorFlow's own
// attr, which would make TensorFlow hand the node to XLA.
inline constexpr std::string_view kClusterAttr = "_cluster";

}  // namespace graphopt

#endif  // GRAPH_OPS_STRUCTURE_H_
