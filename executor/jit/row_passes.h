#ifndef EXECUTOR_JIT_ROW_PASSES_H_
#define EXECUTOR_JIT_ROW_PASSES_H_

#include <vector>

#include "executor/jit/loop_nest.h"

namespace graphopt {

// One walk along a row. All lists are in order, and the first four hold instructions.
struct RowPass {
  std::vector<int> uniform;   // Computed once before the walk, as they are the same all along.
  std::vector<int> reloaded;  // Read from where an earlier pass saved them.
  std::vector<int> varying;   // Computed for each element.
  std::vector<int> saved;     // Those of `varying` that a later pass reloads.
  std::vector<int> stores;
  std::vector<int> reductions;
};

// Splits a loop's work on a row into passes: what needs a reduction's result comes a pass after it.
// What two passes need is saved in between while that takes at most `save_bytes`, and else is
// computed again.
std::vector<RowPass> PlanPasses(const LoopNest& loop, int64_t save_bytes);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_ROW_PASSES_H_
