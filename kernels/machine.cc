#include "kernels/machine.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/thread_pool.h"

namespace graphopt {
namespace {

std::atomic<int> chosen_threads = 0;

}  // namespace

int64_t SecondLevelCacheBytes() {
  constexpr int64_t kLeast = 256 << 10;  // Some virtual machines report none.
  static const int64_t kBytes = std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), kLeast);
  return kBytes;
}

int PoolThreads() { return chosen_threads > 0 ? chosen_threads.load() : AvailableProcessors(); }

void SetPoolThreads(int threads) { chosen_threads = threads; }

}  // namespace graphopt
