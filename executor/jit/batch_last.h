#ifndef EXECUTOR_JIT_BATCH_LAST_H_
#define EXECUTOR_JIT_BATCH_LAST_H_

#include "executor/jit/static_graph.h"

namespace graphopt {

// A matrix of many short rows wastes most lanes of a vector. Where many ops work on such matrices,
// this stores them transposed, so that loops and products run along the batch.
void PutBatchLast(StaticGraph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_BATCH_LAST_H_
