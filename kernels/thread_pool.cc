#include "kernels/thread_pool.h"

#include <immintrin.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "absl/base/no_destructor.h"
#include "kernels/machine.h"

namespace graphopt {
namespace {

// Long enough to bridge the serial steps between two parallel ones; waking takes about 50 us.
constexpr std::chrono::microseconds kSpinTime(300);
// Handing work to another core costs about a microsecond, and moves its data between caches.
constexpr int64_t kLeastCyclesPerTask = 12000;
constexpr int kTasksPerThread = 4;

thread_local bool in_task = false;

// Returns whether `done` came true within kSpinTime.
bool SpinUntil(absl::FunctionRef<bool()> done) {
  constexpr int kPollsPerClockRead = 64;
  std::chrono::steady_clock::time_point deadline;
  for (bool first = true;; first = false) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (done()) return true;
      _mm_pause();
    }
    const auto now = std::chrono::steady_clock::now();
    if (first) deadline = now + kSpinTime;
    if (now > deadline) return false;
  }
}

}  // namespace

int AvailableProcessors() {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : std::thread::hardware_concurrency();
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    count = std::min(count, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(count, 1));
}

ScopedFlushToZero::ScopedFlushToZero() : saved_(_mm_getcsr()) {
  _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}

ScopedFlushToZero::~ScopedFlushToZero() { _mm_setcsr(saved_); }

ThreadPool::ThreadPool(int threads) : size_(std::max(threads, 1)), shares_(size_) {}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++job_number_;
  job_number_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

ThreadPool& ThreadPool::Shared() {
  static absl::NoDestructor<ThreadPool> pool(PoolThreads());
  return *pool;
}

bool ThreadPool::InTask() { return in_task; }

void ThreadPool::Work(int worker) {
  const ScopedFlushToZero flush;
  uint32_t seen = 0;
  while (true) {
    if (!SpinUntil([&] { return job_number_.load() != seen; })) job_number_.wait(seen);
    seen = job_number_.load();
    if (stopping_) return;
    TakeTasks(worker);
  }
}

// A worker that is late for one job may take a task of the next. That is safe: it reads `task_`
// only once it holds a task, and the job cannot end before that task does.
void ThreadPool::TakeTasks(int thread) {
  in_task = true;
  int done = 0;
  for (int turn = 0; turn < size_; ++turn) {
    std::atomic<uint64_t>& share = shares_[(thread + turn) % size_].range;
    uint64_t range = share.load();
    while (static_cast<uint32_t>(range) < (range >> 32)) {
      if (!share.compare_exchange_weak(range, range + 1)) continue;
      (*task_)(static_cast<int>(static_cast<uint32_t>(range)));
      ++done;
      range = share.load();
    }
  }
  if (done > 0) unfinished_ -= done;
  in_task = false;
}

void ThreadPool::RunTasks(int count, absl::FunctionRef<void(int)> task) {
  if (count <= 1 || size_ == 1 || in_task || busy_.exchange(true)) {
    for (int i = 0; i < count; ++i) task(i);
    return;
  }
  for (int worker = static_cast<int>(workers_.size()) + 1; worker < size_; ++worker) {
    workers_.emplace_back(&ThreadPool::Work, this, worker);
  }
  task_ = &task;
  unfinished_ = count;
  auto first_task_of = [&](uint64_t thread) { return ((count * thread) + size_ - 1) / size_; };
  for (int thread = 0; thread < size_; ++thread) {
    shares_[thread].range = (first_task_of(thread + 1) << 32) | first_task_of(thread);
  }
  ++job_number_;
  job_number_.notify_all();
  TakeTasks(0);
  while (!SpinUntil([&] { return unfinished_.load() == 0; })) std::this_thread::yield();
  busy_ = false;
}

void ThreadPool::ParallelFor(int64_t count, int64_t cost,
                             absl::FunctionRef<void(int64_t, int64_t)> shard) {
  if (count <= 0) return;
  if (cost < kLeastCyclesPerTask && count * cost < kLeastCyclesPerTask) return shard(0, count);
  const int64_t least_items = (kLeastCyclesPerTask / std::max<int64_t>(cost, 1)) + 1;
  int64_t tasks = std::min<int64_t>(count / least_items, size_ * kTasksPerThread);
  if (tasks <= 1 || size_ == 1) return shard(0, count);
  if (tasks > size_) tasks -= tasks % size_;
  RunTasks(static_cast<int>(tasks),
           [&](int task) { shard(count * task / tasks, count * (task + 1) / tasks); });
}

}  // namespace graphopt
