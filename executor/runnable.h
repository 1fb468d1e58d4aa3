#ifndef EXECUTOR_RUNNABLE_H_
#define EXECUTOR_RUNNABLE_H_

#include "graph/op.h"

namespace graphopt {

// Whether a session can run the op, for some dtypes at least.
bool IsRunnable(const OpDef& op);

}  // namespace graphopt

#endif  // EXECUTOR_RUNNABLE_H_
