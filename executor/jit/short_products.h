#ifndef EXECUTOR_JIT_SHORT_PRODUCTS_H_
#define EXECUTOR_JIT_SHORT_PRODUCTS_H_

#include "executor/jit/static_graph.h"

namespace graphopt {

// Makes a kShortProduct of each product whose call would cost more than its arithmetic.
void MarkShortProducts(StaticGraph& graph);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_SHORT_PRODUCTS_H_
