#include "graph/ops/families.h"

namespace graphopt {

OpSpecs AllOpSpecs() {
  OpSpecs all;
  for (const auto family :
       {BlockOps,         CheckOps,    ContainerOps, DiagonalOps,     ElementwiseOps, FillOps,
        GatherOps,        IndexingOps, JoiningOps,   LayerVariantOps, LayoutOps,      LossOps,
        NormalizationOps, ProductOps,  RandomOps,    ReductionOps,    SegmentOps,     SequenceOps,
        ShapeOps,         SlicingOps,  StructureOps, VariableOps,     ViewOps,        WindowOps}) {
    const OpSpecs specs = family();
    all.insert(all.end(), specs.begin(), specs.end());
  }
  return all;
}

}  // namespace graphopt
