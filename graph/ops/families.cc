#include "graph/ops/families.h"

namespace graphopt {

OpSpecs AllOpSpecs() {
  OpSpecs all;
  for (const auto family : {BlockOps, CheckOps, ElementwiseOps, FillOps, GatherOps, JoiningOps,
                            LayoutOps, NormalizationOps, ProductOps, ReductionOps, ShapeOps,
                            SlicingOps, StructureOps, ViewOps, WindowOps}) {
    const OpSpecs specs = family();
    all.insert(all.end(), specs.begin(), specs.end());
  }
  return all;
}

}  // namespace graphopt
