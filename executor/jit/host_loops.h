#ifndef EXECUTOR_JIT_HOST_LOOPS_H_
#define EXECUTOR_JIT_HOST_LOOPS_H_

#include "absl/status/status.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// Gives each loop of `schedule` a kernel that runs it on the pool as machine code.
absl::Status CompileLoopsForHost(Schedule& schedule);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_HOST_LOOPS_H_
