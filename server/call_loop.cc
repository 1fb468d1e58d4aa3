#include "server/call_loop.h"

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "kernels/thread_pool.h"

namespace graphopt {
namespace {

using Clock = std::chrono::steady_clock;

// A client that sends step after step is back within this time.
constexpr std::chrono::microseconds kSpinTime(1000);
constexpr std::chrono::microseconds kLongStep(250);
constexpr std::chrono::milliseconds kWatchPeriod(4);
constexpr int kMostWaiting = 16;

}  // namespace

void CallLoop::AskForDirectPolling() {
  setenv("GRPC_EXPERIMENTS", "-event_engine_listener", /*replace=*/0);
}

CallLoop::~CallLoop() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return calls_ == 0; });
  queue_->Shutdown();
  if (threads_ == 0) RouseAnother();  // The queue must be drained.
  ended_.wait(lock, [&] { return threads_ == 0; });
}

void CallLoop::Start() {
  const std::scoped_lock lock(mutex_);
  RouseAnother();
}

void CallLoop::CountCalls(int change) {
  const std::scoped_lock lock(mutex_);
  calls_ += change;
  if (calls_ == 0) ended_.notify_all();
}

void CallLoop::RouseAnother() {
  if (waiting_ > 0) return roused_.notify_one();
  std::thread(&CallLoop::Work, this).detach();
  ++threads_;
}

void CallLoop::Work() {
  static const bool kHasCoreToSpare = AvailableProcessors() > 1;
  std::unique_lock lock(mutex_);
  while (AwaitTurn(lock)) {
    is_polled_ = true;
    void* tag = nullptr;
    bool ok = false;
    const bool spins = kHasCoreToSpare && running_ == 0 && !last_step_was_long_;
    lock.unlock();
    const bool has_event = Poll(spins, tag, ok);
    lock.lock();
    is_polled_ = false;
    is_busy_ = true;
    is_drained_ = !has_event;
    if (is_drained_) break;

    const Event event = *static_cast<const Event*>(tag);  // It may end its own life.
    if (event.is_step && (last_step_was_long_ || !is_watched_)) RouseAnother();
    ++running_;
    lock.unlock();
    const Clock::time_point start = Clock::now();
    event.happen(ok);
    const bool was_long = Clock::now() - start > kLongStep;
    lock.lock();
    --running_;
    if (event.is_step) last_step_was_long_ = was_long;
  }
  if (is_drained_) roused_.notify_all();
  if (--threads_ == 0) ended_.notify_all();
}

// Returns false if the thread should end.
bool CallLoop::AwaitTurn(std::unique_lock<std::mutex>& lock) {
  while (is_polled_ && !is_drained_) {
    if (waiting_ >= kMostWaiting) return false;
    ++waiting_;
    if (is_busy_ && !std::exchange(is_watched_, true)) {
      roused_.wait_for(lock, kWatchPeriod);
      is_watched_ = false;
    } else {
      roused_.wait(lock);
    }
    --waiting_;
  }
  return !is_drained_;
}

// Returns false once the queue is shut down and drained.
bool CallLoop::Poll(bool spins, void*& tag, bool& ok) {
  const Clock::time_point deadline = Clock::now() + kSpinTime;
  while (spins && Clock::now() < deadline) {
    const auto status = queue_->AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC));
    if (status != grpc::CompletionQueue::TIMEOUT) return status == grpc::CompletionQueue::GOT_EVENT;
    std::this_thread::yield();
  }
  {
    const std::scoped_lock lock(mutex_);
    is_busy_ = false;
  }
  return queue_->Next(&tag, &ok);
}

}  // namespace graphopt
