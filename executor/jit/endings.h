#ifndef EXECUTOR_JIT_ENDINGS_H_
#define EXECUTOR_JIT_ENDINGS_H_

#include "executor/jit/static_graph.h"

namespace graphopt {

// Lets each layer absorb the bias, residual add and activation that follow it.
// It takes no activation that comes after `last` in their list.
void FuseEndings(StaticGraph& graph, Activation last = Activation::kRelu6);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_ENDINGS_H_
