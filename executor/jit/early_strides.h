#ifndef EXECUTOR_JIT_EARLY_STRIDES_H_
#define EXECUTOR_JIT_EARLY_STRIDES_H_

#include "executor/jit/static_graph.h"

namespace graphopt {

// Where only strided 1 x 1 convolutions read an image, has the layer that makes it take the stride,
// and so compute only the pixels that are read. That may go on to the layer before.
void TakeStridesEarly(StaticGraph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_EARLY_STRIDES_H_
