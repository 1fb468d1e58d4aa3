#ifndef OPTIMIZER_PRUNE_PRUNE_H_
#define OPTIMIZER_PRUNE_PRUNE_H_

#include "optimizer/engine/pass.h"

namespace graphopt {

// Tells the editor and the graph which names callers use. Without a fetch or a target it keeps the
// sinks, and returns their names.
absl::StatusOr<std::vector<std::string>> KeepEndpoints(Editor& editor, const Endpoints& endpoints,
                                                       const OptimizerOptions& options);

// Erases kResultShapesAttr, which is only to be trusted in the run that inferred it.
void ForgetResultShapes(Graph& graph);

// The shape error that a run of all kept nodes is certain to meet, if there is one.
absl::Status FindCertainError(Editor& editor);

}  // namespace graphopt

#endif  // OPTIMIZER_PRUNE_PRUNE_H_
