#ifndef KERNELS_ALGEBRA_SHARDS_H_
#define KERNELS_ALGEBRA_SHARDS_H_

#include <cstdint>
#include <mutex>
#include <new>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/thread_pool.h"

namespace graphopt {

// ThreadPool::ParallelFor for shards that may fail, or run out of memory inside Eigen. The error is
// that of the first shard that has one, so it does not depend on timing.
inline absl::Status RunShards(ThreadPool& pool, int64_t count, int64_t cost,
                              absl::FunctionRef<absl::Status(int64_t, int64_t)> shard) {
  std::mutex mutex;
  int64_t failed_at = count;
  absl::Status error;
  pool.ParallelFor(count, cost, [&](int64_t begin, int64_t end) {
    absl::Status status;
    try {
      status = shard(begin, end);
    } catch (const std::bad_alloc&) {
      status = absl::ResourceExhaustedError("there is no memory for its working copies");
    }
    if (status.ok()) return;
    const std::scoped_lock lock(mutex);
    if (begin > failed_at) return;
    failed_at = begin;
    error = status;
  });
  return error;
}

}  // namespace graphopt

#endif  // KERNELS_ALGEBRA_SHARDS_H_
