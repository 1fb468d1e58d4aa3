#ifndef EXECUTOR_JIT_LLVM_COMPILER_H_
#define EXECUTOR_JIT_LLVM_COMPILER_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/jit/loop_nest.h"

namespace graphopt {

// A range of columns starts at a multiple of this, and ends at one or at the row's end.
inline constexpr int64_t kColumnBlock = 1024;

struct LoopCode {
  // Runs a range of rows, and of their columns if the loop has no reduction. The ranges are not
  // empty. Returns false if a kFailIf fired.
  using Function = bool (*)(const void* const* inputs, void* const* outputs, int64_t row_begin,
                            int64_t row_end, int64_t column_begin, int64_t column_end);

  Function function;
  std::shared_ptr<void> memory;  // Holds the machine code.
};

// Machine code for this processor, for each loop. A loop that is equal to one whose code is still
// in use is not compiled again, nor are loops that the disk cache has. Thread-safe.
absl::StatusOr<std::vector<std::shared_ptr<const LoopCode>>> CompileWithLlvm(
    std::span<const LoopNest* const> loops);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LLVM_COMPILER_H_
