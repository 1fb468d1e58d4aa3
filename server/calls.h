// What all calls go through, whichever protocol brings them.

#ifndef SERVER_CALLS_H_
#define SERVER_CALLS_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace graphopt {

enum class Admission : uint8_t {
  kLimited,  // Refused when limits::concurrent_calls are running.
  kAlways,   // For a call that is cheap, or that frees something.
};

// Does a call's work, counts it, and passes a failure through ReportFailure. `method` is a literal.
absl::Status ServeCall(std::string_view method, absl::FunctionRef<absl::Status()> work,
                       Admission admission = Admission::kLimited);

// Tells a run when its caller no longer waits for it. Thread-safe.
class Watchdog {
 public:
  Watchdog(absl::Time deadline, std::function<bool()> is_cancelled);

  absl::Status Check();

 private:
  const absl::Time deadline_;
  const std::function<bool()> is_cancelled_;
  std::atomic<int64_t> next_poll_nanos_;
  std::atomic<absl::StatusCode> verdict_ = absl::StatusCode::kOk;
};

}  // namespace graphopt

#endif  // SERVER_CALLS_H_
