#ifndef EXECUTOR_JIT_SECTION_H_
#define EXECUTOR_JIT_SECTION_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/thread_pool.h"

namespace graphopt {

// Calls of a strand that run without a pause.
struct Leg {
  struct Wait {
    int strand;
    int call;  // Which must be done.
  };

  int begin = 0;
  int end = 0;
  std::vector<Wait> waits;  // Before the first.
};

// Consecutive calls that threads run side by side, each thread a strand of them.
struct Section {
  int begin() const { return strands.front().front().begin; }
  int end() const { return strands.back().back().end; }

  std::vector<std::vector<Leg>> strands;  // None is empty, and their calls follow each other.
};

// Returns false if `run_calls(begin, end)` did. One thread is enough, if the pool lends no other.
bool RunSection(const Section& section, ThreadPool& pool,
                absl::FunctionRef<bool(int, int)> run_calls);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_SECTION_H_
