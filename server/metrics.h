// What the process has done, for Prometheus. All of it is thread-safe.

#ifndef SERVER_METRICS_H_
#define SERVER_METRICS_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace graphopt {

// `method` is one of a few constants.
void CountCall(std::string_view method, absl::StatusCode code, absl::Duration time);
void CountBatch(int64_t rows);
void CountLoad(bool succeeded);

struct Gauges {
  std::atomic<int64_t> running_calls = 0;
  std::atomic<int64_t> last_call_nanos = 0;  // When one last ended, in Unix time.
  std::atomic<int64_t> sessions = 0;
  std::atomic<int64_t> queued_rows = 0;
  std::atomic<int64_t> loaded_versions = 0;
};

inline constinit Gauges gauges;

// In Prometheus's text format.
std::string MetricsPage();

}  // namespace graphopt

#endif  // SERVER_METRICS_H_
