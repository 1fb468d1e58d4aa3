#ifndef OPTIMIZER_PASSES_H_
#define OPTIMIZER_PASSES_H_

#include "optimizer/engine/pass.h"

namespace graphopt {

// Each is defined, with its rules, in the folder of its name.
Pass ArithmeticPass();
Pass BatchNormPass();
Pass ClusteringPass();
Pass ControlFlowPass();
Pass CsePass();
Pass DependenciesPass();
Pass FoldPass();
Pass FunctionsPass();
Pass IdentitiesPass();
Pass InlinePass();
Pass LayoutPass();
Pass MixedPrecisionPass();
Pass PlacementPass();
Pass CpuFallbackPass();
Pass PrunePass();
Pass ShapesPass();
Pass StripPass();
Pass WeightStoragePass();

}  // namespace graphopt

#endif  // OPTIMIZER_PASSES_H_
