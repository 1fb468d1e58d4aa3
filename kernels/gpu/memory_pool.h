#ifndef KERNELS_GPU_MEMORY_POOL_H_
#define KERNELS_GPU_MEMORY_POOL_H_

#include <map>
#include <mutex>
#include <set>

#include "kernels/gpu/device.h"

namespace graphopt::gpu {

// The idle blocks of one device. All work on a block is in one stream, so a block may be given back
// as soon as that work is queued: whatever its next user queues comes later. Thread-safe.
class MemoryPool {
 public:
  // The size of the block that holds `bytes`. It wastes an eighth at most, and lets a size that
  // changes a little find an idle block.
  static size_t BlockSize(size_t bytes);

  // The lowest idle block, so that equal steps come back to equal addresses, or else 0.
  Pointer Take(size_t size);
  // Counts a new block, which is in use.
  void Add(size_t size);
  void Give(Pointer block, size_t size);

  // Whether so much is idle that it should go back before the pool grows.
  bool IsBloated();
  std::vector<Pointer> TakeAll();

 private:
  std::mutex mutex_;
  std::map<size_t, std::set<Pointer>> idle_;
  size_t idle_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t most_used_bytes_ = 0;
};

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_MEMORY_POOL_H_
