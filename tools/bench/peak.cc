// Prints, as JSON, how many float32 operations a second all cores reach on registers alone.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <iostream>

#include "kernels/instruction_set.h"
#include "kernels/thread_pool.h"

namespace graphopt {
namespace {

constexpr int64_t kRounds = 2'000'000;

// Twelve independent chains keep two units with a latency of up to six cycles busy.
#define TWELVE_CHAINS(instruction)                                                             \
  for (int64_t round = 0; round < kRounds; ++round) {                                          \
    asm volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction "\n.endr" ::                 \
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                       "xmm9", "xmm10", "xmm11");                                              \
  }

// Returns the number of operations.
int64_t Compute(InstructionSet set) {
  const ScopedFlushToZero flush;
  if (set == InstructionSet::kAvx512) {
    TWELVE_CHAINS("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\n")
    return kRounds * 12 * 32;
  }
  if (set == InstructionSet::kAvx2) {
    TWELVE_CHAINS("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\n")
    return kRounds * 12 * 16;
  }
  TWELVE_CHAINS(".if \\n & 1\naddps %%xmm15, %%xmm\\n\n.else\nmulps %%xmm15, %%xmm\\n\n.endif")
  return kRounds * 12 * 4;
}

double BestRate() {
  ThreadPool& pool = ThreadPool::Shared();
  double best = 0;
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::atomic<int64_t> operations = 0;
    const auto start = std::chrono::steady_clock::now();
    pool.RunTasks(pool.size(),
                  [&](int /*task*/) { operations += Compute(ProcessorInstructionSet()); });
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(operations) / time.count());
  }
  return best;
}

}  // namespace
}  // namespace graphopt

int main() { std::cout << R"({"flops": )" << graphopt::BestRate() << "}\n"; }
