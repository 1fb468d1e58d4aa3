#ifndef EXECUTOR_JIT_LOWERING_H_
#define EXECUTOR_JIT_LOWERING_H_

#include "executor/jit/static_graph.h"

namespace graphopt {

// Appends to `graph` ops that do what `op`, a kKernel with its tensors in place, does: ones that
// can be fused where there are such, and else `op` itself.
void Lower(StaticOp op, StaticGraph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LOWERING_H_
