#ifndef GRAPH_OPS_FAMILIES_H_
#define GRAPH_OPS_FAMILIES_H_

#include <vector>

#include "graph/op.h"

namespace graphopt {

using OpSpecs = std::vector<OpSpec>;

// One function for each file of this folder.
OpSpecs StructureOps();

// The specs of all families.
OpSpecs AllOpSpecs();

}  // namespace graphopt

#endif  // GRAPH_OPS_FAMILIES_H_
