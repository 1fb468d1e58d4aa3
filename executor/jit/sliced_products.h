#ifndef EXECUTOR_JIT_SLICED_PRODUCTS_H_
#define EXECUTOR_JIT_SLICED_PRODUCTS_H_

#include "executor/jit/static_graph.h"

namespace graphopt {

// Where the slices of a tensor are each multiplied by one matrix, as the inputs of a recurrent
// layer are, multiplies the whole tensor once and slices that.
void MergeProductsOfSlices(StaticGraph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_SLICED_PRODUCTS_H_
