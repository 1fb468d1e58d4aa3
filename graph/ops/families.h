#ifndef GRAPH_OPS_FAMILIES_H_
#define GRAPH_OPS_FAMILIES_H_

#include <vector>

#include "graph/op.h"

namespace graphopt {

using OpSpecs = std::vector<OpSpec>;

// One function for each file of this folder.
OpSpecs BlockOps();
OpSpecs CheckOps();
OpSpecs ContainerOps();
OpSpecs DiagonalOps();
OpSpecs ElementwiseOps();
OpSpecs FillOps();
OpSpecs GatherOps();
OpSpecs IndexingOps();
OpSpecs JoiningOps();
OpSpecs LayerVariantOps();
OpSpecs LayoutOps();
OpSpecs LossOps();
OpSpecs NormalizationOps();
OpSpecs ProductOps();
OpSpecs RandomOps();
OpSpecs ReductionOps();
OpSpecs SegmentOps();
OpSpecs SequenceOps();
OpSpecs ShapeOps();
OpSpecs SlicingOps();
OpSpecs StructureOps();
OpSpecs VariableOps();
OpSpecs ViewOps();
OpSpecs WindowOps();

// The specs of all families.
OpSpecs AllOpSpecs();

}  // namespace graphopt

#endif  // GRAPH_OPS_FAMILIES_H_
