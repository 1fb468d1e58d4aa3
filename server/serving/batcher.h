#ifndef SERVER_SERVING_BATCHER_H_
#define SERVER_SERVING_BATCHER_H_

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "executor/session.h"

namespace graphopt {

struct BatchingOptions {
  int64_t max_rows = 1000;  // Of a batch.
  // How long a request waits for a full batch. If unset, it waits only just after a batch: for as
  // many rows as that one and the queue had, and for at most half of the time that it took.
  std::optional<absl::Duration> timeout;
  int64_t max_queued_batches = 10;
  int64_t max_running_batches = 1;
  std::vector<int64_t> allowed_sizes;  // Ascending, up to `max_rows`. Empty allows any.
};

// Joins concurrent runs along their first axis. It has no threads: the oldest caller runs the
// batch. Thread-safe.
class Batcher {
 public:
  explicit Batcher(BatchingOptions options) : options_(std::move(options)) {}

  // Like `callable.Run`, but UNAVAILABLE if the queue is full. The callable must treat rows on
  // their own and have no effects: the members of a batch that fails are run again one by one, so
  // that each gets its own result or error. Feeds that cannot be part of a batch run alone.
  absl::StatusOr<std::vector<Tensor>> Run(const Callable& callable, std::span<const Tensor> feeds,
                                          const RunOptions& options);

 private:
  struct Task;
  using Lock = std::unique_lock<std::mutex>;

  absl::Status AwaitBatch(Task& task);
  bool HasEnoughRows() const;
  std::vector<Task*> BatchOf(const Task& first) const;
  void Lead(const Task& first, Lock& lock);
  absl::Status RunTogether(std::span<Task* const> batch, int64_t rows, absl::Duration grace) const;
  void Dequeue(Task& task);
  void WakeFirst();

  const BatchingOptions options_;
  std::mutex mutex_;
  std::list<Task*> queue_;
  int64_t queued_rows_ = 0;
  int64_t running_batches_ = 0;
  absl::Duration last_time_;           // Of a batch that succeeded.
  std::set<const Callable*> rowless_;  // Those whose results were seen to lack their feeds' rows.
  int64_t expected_rows_ = 0;          // These two serve where there is no timeout.
  absl::Time expected_until_;
};

}  // namespace graphopt

#endif  // SERVER_SERVING_BATCHER_H_
