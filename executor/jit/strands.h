#ifndef EXECUTOR_JIT_STRANDS_H_
#define EXECUTOR_JIT_STRANDS_H_

#include "executor/jit/schedule.h"

namespace graphopt {

// Calls that are too small to share among threads may still be independent of each other. This
// deals each run of such calls out to strands, and makes it a section if the cost model says that
// it pays.
void PlanStrands(Schedule& schedule, int threads);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_STRANDS_H_
