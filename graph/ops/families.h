#ifndef GRAPH_OPS_FAMILIES_H_
#define GRAPH_OPS_FAMILIES_H_

#include <vector>

#include "graph/op.h"

namespace graphopt {

using OpSpecs = std::vector<OpSpec>;

// One function for each file of this folder.
OpSpecs BlockOps();
OpSpecs CheckOps();
OpSpecs ElementwiseOps();
OpSpecs FillOps();
OpSpecs GatherOps();
OpSpecs JoiningOps();
OpSpecs LayoutOps();
OpSpecs NormalizationOps();
OpSpecs ProductOps();
OpSpecs ReductionOps();
OpSpecs ShapeOps();
OpSpecs SlicingOps();
OpSpecs StructureOps();
OpSpecs ViewOps();
OpSpecs WindowOps();

// The specs of all families.
OpSpecs AllOpSpecs();

}  // namespace graphopt

#endif  // GRAPH_OPS_FAMILIES_H_
