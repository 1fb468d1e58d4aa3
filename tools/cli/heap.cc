#include "tools/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace graphopt {

void PrepareHeap(size_t bytes) {
  constexpr size_t kPage = 4096;
  constexpr size_t kMostBytes = size_t{1} << 30;
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE. A kernel before 5.14 just declines.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  bytes = std::min(bytes, kMostBytes) / kPage * kPage;
  void* const block = std::aligned_alloc(kPage, bytes);
  if (block == nullptr) return;
  madvise(block, bytes, MADV_HUGEPAGE);
  madvise(block, bytes, kPopulateWrite);
  std::free(block);
}

}  // namespace graphopt
