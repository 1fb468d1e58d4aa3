#ifndef EXECUTOR_JIT_COMPILE_QUEUE_H_
#define EXECUTOR_JIT_COMPILE_QUEUE_H_

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace graphopt {

// Does jobs one by one on a thread of its own, which the first job starts. Its destructor drops
// the jobs that wait, and lets the current one end.
class CompileQueue {
 public:
  void Add(std::function<void()> job);

 private:
  void Work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<std::function<void()>> jobs_;
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_COMPILE_QUEUE_H_
