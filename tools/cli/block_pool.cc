#include "tools/cli/block_pool.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

namespace graphopt::block_pool {
namespace {

constexpr size_t kGrain = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
constexpr size_t kLargestBlock = 1024;
constexpr size_t kChunkBytes = size_t{16} << 10;  // A chunk holds blocks of one size.
constexpr size_t kPoolBytes = size_t{8} << 30;    // Of addresses. Only what is used takes memory.
constexpr size_t kSmallPagedBytes = size_t{2} << 20;  // A small graph is not worth a huge page.

struct Bin {
  void* freed = nullptr;  // A list, linked through the blocks' first bytes.
  char* fresh = nullptr;
  size_t fresh_bytes = 0;
};

constinit std::atomic<char*> pool = nullptr;
constinit thread_local bool owns_pool = false;
constinit std::array<Bin, (kLargestBlock / kGrain) + 1> bins;  // By the grains of a block.
constinit std::array<uint8_t, kPoolBytes / kChunkBytes> grains_in_chunk = {};
constinit size_t chunks = 0;

bool IsCapped(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace

void Start() {
  if (pool != nullptr || IsCapped(RLIMIT_AS) || IsCapped(RLIMIT_DATA)) return;
  void* const memory = mmap(nullptr, kPoolBytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return;
  pool = static_cast<char*>(memory);
  madvise(pool + kSmallPagedBytes, kPoolBytes - kSmallPagedBytes, MADV_HUGEPAGE);
  owns_pool = true;
}

void* Take(size_t bytes) {
  if (!owns_pool || bytes > kLargestBlock) return nullptr;
  const size_t grains = (std::max<size_t>(bytes, 1) + kGrain - 1) / kGrain;
  Bin& bin = bins[grains];
  if (bin.freed != nullptr) return std::exchange(bin.freed, *static_cast<void**>(bin.freed));
  const size_t size = grains * kGrain;
  if (bin.fresh_bytes < size) {
    if (chunks == grains_in_chunk.size()) return nullptr;
    grains_in_chunk[chunks] = static_cast<uint8_t>(grains);
    bin.fresh = pool + (chunks++ * kChunkBytes);
    bin.fresh_bytes = kChunkBytes;
  }
  bin.fresh_bytes -= size;
  return std::exchange(bin.fresh, bin.fresh + size);
}

bool Give(void* block) {
  const char* const start = pool;
  const size_t offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(start);
  if (start == nullptr || offset >= kPoolBytes) return false;
  if (owns_pool) {
    Bin& bin = bins[grains_in_chunk[offset / kChunkBytes]];
    *static_cast<void**>(block) = std::exchange(bin.freed, block);
  }
  return true;
}

}  // namespace graphopt::block_pool
