#ifndef EXECUTOR_JIT_ARENA_H_
#define EXECUTOR_JIT_ARENA_H_

#include "executor/jit/schedule.h"

namespace graphopt {

// Gives each temporary an offset in one arena, so that those that can be live at once do not
// overlap. Returns the arena's size.
size_t PlanArena(Schedule& schedule);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_ARENA_H_
