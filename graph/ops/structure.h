#ifndef GRAPH_OPS_STRUCTURE_H_
#define GRAPH_OPS_STRUCTURE_H_

#include <string_view>

namespace graphopt {

// On `_Recv` and `_Arg`: the shape that the value is checked or known to have.
inline constexpr std::string_view kArgumentShapeAttr = "_shape";

// On `_Arg`, for a handle: the shape that it holds.
inline constexpr std::string_view kHeldShapeAttr = "_held_shape";

// On a node that runs functions, while it is being optimized: for each result its shape, and then
// for each the shape that it holds.
inline constexpr std::string_view kResultShapesAttr = "_result_shapes";

// On a node that clustering took: the name of its cluster, as a string. It is not TensorFlow's own
// attr, which would make TensorFlow hand the node to XLA.
inline constexpr std::string_view kClusterAttr = "_cluster";

}  // namespace graphopt

#endif  // GRAPH_OPS_STRUCTURE_H_
