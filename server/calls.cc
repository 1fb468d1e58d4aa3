#include "server/calls.h"

#include <cstring>
#include <new>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "server/errors.h"
#include "server/limits.h"
#include "server/metrics.h"

namespace graphopt {
namespace {

// Asking whether a call is cancelled costs more than a small step does.
constexpr int64_t kPollNanos = 2'000'000;

absl::Status Admit(absl::FunctionRef<absl::Status()> work, Admission admission) {
  const int64_t others = gauges.running_calls++;
  const absl::Cleanup leave = [] { --gauges.running_calls; };
  if (admission == Admission::kLimited && others >= limits::concurrent_calls.value) {
    return limits::concurrent_calls.Refuse("this call");
  }
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server is out of memory");
  }
}

}  // namespace

absl::Status ServeCall(std::string_view method, absl::FunctionRef<absl::Status()> work,
                       Admission admission) {
  const absl::Time start = absl::Now();
  const absl::Status status = Admit(work, admission);
  const absl::Time end = absl::Now();
  gauges.last_call_nanos = absl::ToUnixNanos(end);
  CountCall(method, status.code(), end - start);
  return status.ok() ? absl::OkStatus() : ReportFailure(method, status);
}

Watchdog::Watchdog(absl::Time deadline, std::function<bool()> is_cancelled)
    : deadline_(deadline),
      is_cancelled_(std::move(is_cancelled)),
      next_poll_nanos_(absl::GetCurrentTimeNanos() + kPollNanos) {}

absl::Status Watchdog::Check() {
  const int64_t now = absl::GetCurrentTimeNanos();
  if (now >= next_poll_nanos_.load(std::memory_order_relaxed)) {
    next_poll_nanos_.store(now + kPollNanos, std::memory_order_relaxed);
    if (absl::FromUnixNanos(now) >= deadline_) {
      verdict_ = absl::StatusCode::kDeadlineExceeded;
    } else if (is_cancelled_()) {
      verdict_ = absl::StatusCode::kCancelled;
    }
  }
  const absl::StatusCode verdict = verdict_.load(std::memory_order_relaxed);
  if (verdict == absl::StatusCode::kOk) return absl::OkStatus();
  return verdict == absl::StatusCode::kCancelled
             ? absl::CancelledError("the call was cancelled")
             : absl::DeadlineExceededError("the run passed its deadline");
}

}  // namespace graphopt
