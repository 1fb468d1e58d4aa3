#ifndef GRAPH_OPS_FAMILIES_H_
#define GRAPH_OPS_FAMILIES_H_

#include <vector>

#include "graph/op.h"

namespace graphopt {

using OpSpecs = std::vector<OpSpec>;

// The specs of all families.
OpSpecs AllOpSpecs();

}  // namespace graphopt

#endif  // GRAPH_OPS_FAMILIES_H_
