#include "graph/ops/families.h"

namespace graphopt {

// One function for each file of this folder. They are declared here, so that a new one recompiles
// no other.
OpSpecs AudioOps();
OpSpecs BlockOps();
OpSpecs CheckOps();
OpSpecs ComplexOps();
OpSpecs ContainerOps();
OpSpecs ConvolutionOps();
OpSpecs CountingOps();
OpSpecs DecodingOps();
OpSpecs DiagonalOps();
OpSpecs EinsumOps();
OpSpecs ElementwiseOps();
OpSpecs ExampleOps();
OpSpecs FileOps();
OpSpecs FillOps();
OpSpecs FourierOps();
OpSpecs GatherOps();
OpSpecs ImageOps();
OpSpecs IndexingOps();
OpSpecs JoiningOps();
OpSpecs LayerVariantOps();
OpSpecs LayoutOps();
OpSpecs LinearAlgebraOps();
OpSpecs LossOps();
OpSpecs NormalizationOps();
OpSpecs PoolOps();
OpSpecs ProductOps();
OpSpecs QuantizationOps();
OpSpecs RaggedOps();
OpSpecs RandomOps();
OpSpecs RecurrentOps();
OpSpecs ReductionOps();
OpSpecs SegmentOps();
OpSpecs SequenceOps();
OpSpecs ShapeOps();
OpSpecs SlicingOps();
OpSpecs SparseOps();
OpSpecs SpecialMathOps();
OpSpecs StructureOps();
OpSpecs TableOps();
OpSpecs TextOps();
OpSpecs VariableOps();
OpSpecs ViewOps();

OpSpecs AllOpSpecs() {
  OpSpecs all;
  for (const auto family :
       {AudioOps,       BlockOps,         CheckOps,     ComplexOps,       ContainerOps,
        ConvolutionOps, CountingOps,      DecodingOps,  DiagonalOps,      EinsumOps,
        ElementwiseOps, ExampleOps,       FileOps,      FillOps,          FourierOps,
        GatherOps,      ImageOps,         IndexingOps,  JoiningOps,       LayerVariantOps,
        LayoutOps,      LinearAlgebraOps, LossOps,      NormalizationOps, PoolOps,
        ProductOps,     QuantizationOps,  RaggedOps,    RandomOps,        RecurrentOps,
        ReductionOps,   SegmentOps,       SequenceOps,  ShapeOps,         SlicingOps,
        SparseOps,      SpecialMathOps,   StructureOps, TableOps,         TextOps,
        VariableOps,    ViewOps}) {
    const OpSpecs specs = family();
    all.insert(all.end(), specs.begin(), specs.end());
  }
  return all;
}

}  // namespace graphopt
