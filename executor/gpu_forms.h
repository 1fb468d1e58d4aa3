#ifndef EXECUTOR_GPU_FORMS_H_
#define EXECUTOR_GPU_FORMS_H_

#include "graph/graph.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// Whether the dtypes of all the node's inputs and results suit.
bool HasOnly(const Node& node, bool (*suits)(DType));

// What placement needs to know of a node.
GpuForm GpuFormOf(const Node& node);

// Whether the node's step is the host's wherever it is placed, and needs no variable's elements.
bool PassesTensorsOn(const Node& node);

// Whether the node, on its own, is a program on its GPU.
bool IsGpuProgram(const Node& node);

}  // namespace graphopt

#endif  // EXECUTOR_GPU_FORMS_H_
