#ifndef TESTS_GPU_BLOCK_RUNNER_H_
#define TESTS_GPU_BLOCK_RUNNER_H_

#include <cstdint>

#include "absl/status/statusor.h"

namespace graphopt::gpu {

// What a kernel that was compiled with shim.cuh knows of the thread that runs it.
struct ThreadView {
  uint32_t thread = 0;
  uint32_t block = 0;
  void (*barrier)() = nullptr;
  uint64_t (*shuffle)(uint64_t value, int lane, int width) = nullptr;
};

using HostKernel = void (*)(const uint64_t* words);

const ThreadView* CurrentThreadView();

// Runs the blocks one by one, from the last. Each thread goes as far as it can before the next one
// starts, so a missing barrier changes results. INTERNAL if the threads of a warp or a block part
// ways at a shuffle or a barrier. One call at a time.
absl::Status RunBlocks(HostKernel kernel, uint32_t blocks, const uint64_t* words);

}  // namespace graphopt::gpu

#endif  // TESTS_GPU_BLOCK_RUNNER_H_
