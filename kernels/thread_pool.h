#ifndef KERNELS_THREAD_POOL_H_
#define KERNELS_THREAD_POOL_H_

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace graphopt {

// The processors that this process may use: its affinity, cut to its container's CPU quota.
int AvailableProcessors();

// While it lives, this thread takes subnormal inputs and results as zero, as TensorFlow does.
class ScopedFlushToZero {
 public:
  ScopedFlushToZero();
  ScopedFlushToZero(const ScopedFlushToZero&) = delete;
  ScopedFlushToZero& operator=(const ScopedFlushToZero&) = delete;
  ~ScopedFlushToZero();

 private:
  unsigned int saved_;
};

// Fork-join parallelism for plain kernels, oneDNN and compiled loops alike. The caller is one of
// the threads. Workers spin briefly between jobs, then sleep. The pool serves one job at a time:
// a caller that finds it busy, as a nested one does, does its job alone.
class ThreadPool {
 public:
  // `threads` counts the caller.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // The process's pool, of AvailableProcessors() threads.
  static ThreadPool& Shared();

  int size() const { return size_; }
  // Whether this thread is in the middle of some pool's task.
  static bool InTask();

  // Calls `task(i)` for each i in [0, count), and returns when all are done.
  void RunTasks(int count, absl::FunctionRef<void(int)> task);

  // Covers [0, count) with calls of `shard(begin, end)`. `cost` is a rough count of processor
  // cycles for one item: little work stays on the calling thread.
  void ParallelFor(int64_t count, int64_t cost, absl::FunctionRef<void(int64_t, int64_t)> shard);

 private:
  void Work(int worker);
  void TakeTasks(int thread);

  // The tasks that a thread starts on, so that it meets the same data job after job. When it is
  // through, it helps with the others'.
  struct alignas(64) Share {
    std::atomic<uint64_t> range{0};  // The end in the high half, the next task in the low half.
  };

  const int size_;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;  // Started by the first job that needs them.
  const absl::FunctionRef<void(int)>* task_ = nullptr;
  alignas(64) std::atomic<bool> busy_{false};
  alignas(64) std::atomic<int> unfinished_{0};
  alignas(64) std::atomic<uint32_t> job_number_{0};
  std::atomic<bool> stopping_{false};
};

}  // namespace graphopt

#endif  // KERNELS_THREAD_POOL_H_
