#include "server/serving/batcher.h"

#include <algorithm>
#include <atomic>
#include <new>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "graph/status_macros.h"
#include "server/metrics.h"

namespace graphopt {
namespace {

// How often a queued caller looks whether it has been cancelled.
constexpr absl::Duration kPollPeriod = absl::Milliseconds(20);

constexpr absl::Duration kLongestGathering = absl::Milliseconds(10);

// A batch that is nearly done is not given up for one member that no longer waits.
constexpr absl::Duration kLeastGrace = absl::Milliseconds(50);

absl::Status NoBatch() { return absl::AbortedError("the results lack the rows of the feeds"); }

// The size of the first axis that all have, or 0.
int64_t RowsOf(std::span<const Tensor> tensors) {
  auto rows = [](const Tensor& tensor) { return tensor.rank() == 0 ? 0 : tensor.dims()[0]; };
  const int64_t first = tensors.empty() ? 0 : rows(tensors[0]);
  return std::ranges::count(tensors, first, rows) == std::ssize(tensors) ? first : 0;
}

bool HaveLikeRows(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() &&
         std::ranges::equal(std::span(a.dims()).subspan(1), std::span(b.dims()).subspan(1));
}

absl::StatusOr<Tensor> WithRows(const Tensor& like, int64_t rows) {
  Dims dims = like.dims();
  dims[0] = rows;
  return Tensor::Allocate(like.dtype(), std::move(dims));
}

void CopyRows(const Tensor& from, int64_t from_row, const Tensor& to, int64_t to_row,
              int64_t rows) {
  const int64_t width = ElementCount(std::span(from.dims()).subspan(1));
  auto copy = [&]<typename T>(int64_t step) {
    std::copy_n(from.data<T>() + (from_row * step), rows * step, to.data<T>() + (to_row * step));
  };
  if (from.dtype() == DType::kString) return copy.operator()<std::string>(width);
  copy.operator()<char>(width * static_cast<int64_t>(SizeOf(from.dtype())));
}

}  // namespace

struct Batcher::Task {
  enum class State : uint8_t { kQueued, kRunning, kAnswered, kAlone };

  bool CanJoin(const Task& other) const {
    return &callable == &other.callable && std::ranges::equal(feeds, other.feeds, HaveLikeRows);
  }
  absl::Status Interruption() const {
    return options.interruption ? options.interruption() : absl::OkStatus();
  }

  const Callable& callable;
  std::span<const Tensor> feeds;
  const RunOptions& options;
  int64_t rows;
  absl::Time arrival;
  State state = State::kQueued;
  std::vector<Tensor> results;
  std::condition_variable changed;
  std::list<Task*>::iterator place;
};

absl::StatusOr<std::vector<Tensor>> Batcher::Run(const Callable& callable,
                                                 std::span<const Tensor> feeds,
                                                 const RunOptions& options) {
  Task task = {callable, feeds, options, RowsOf(feeds), absl::Now()};
  if (task.rows > 0 && task.rows <= options_.max_rows) {
    RETURN_IF_ERROR(AwaitBatch(task));
    if (task.state == Task::State::kAnswered) return std::move(task.results);
  }
  return callable.Run(feeds, options);
}

absl::Status Batcher::AwaitBatch(Task& task) {
  Lock lock(mutex_);
  if (rowless_.contains(&task.callable)) return absl::OkStatus();
  if (CeilDiv(queued_rows_ + task.rows, options_.max_rows) > options_.max_queued_batches) {
    return absl::UnavailableError(absl::StrCat(
        "the batching queue is full: max_enqueued_batches is ", options_.max_queued_batches));
  }
  task.place = queue_.insert(queue_.end(), &task);
  queued_rows_ += task.rows;
  gauges.queued_rows += task.rows;
  if (HasEnoughRows()) WakeFirst();
  while (task.state == Task::State::kQueued) {
    if (absl::Status status = task.Interruption(); !status.ok()) {
      Dequeue(task);
      WakeFirst();
      return status;
    }
    const bool may_lead =
        queue_.front() == &task && running_batches_ < options_.max_running_batches;
    const absl::Time due = options_.timeout ? task.arrival + *options_.timeout : expected_until_;
    const absl::Duration left = may_lead ? due - absl::Now() : kPollPeriod;
    if (may_lead && (HasEnoughRows() || left <= absl::ZeroDuration())) {
      Lead(task, lock);
    } else {
      task.changed.wait_for(lock, absl::ToChronoNanoseconds(std::min(left, kPollPeriod)));
    }
  }
  task.changed.wait(lock, [&] { return task.state != Task::State::kRunning; });
  return absl::OkStatus();
}

bool Batcher::HasEnoughRows() const {
  return queued_rows_ >= options_.max_rows || (!options_.timeout && queued_rows_ >= expected_rows_);
}

std::vector<Batcher::Task*> Batcher::BatchOf(const Task& first) const {
  std::vector<Task*> batch;
  int64_t room = options_.max_rows;
  for (Task* task : queue_) {
    if (task->rows > room || !task->CanJoin(first)) continue;
    batch.push_back(task);
    room -= task->rows;
  }
  return batch;
}

void Batcher::Lead(const Task& first, Lock& lock) {
  const std::vector<Task*> batch = BatchOf(first);
  int64_t rows = 0;
  for (Task* task : batch) {
    rows += task->rows;
    task->state = Task::State::kRunning;
    Dequeue(*task);
  }
  ++running_batches_;
  WakeFirst();
  const absl::Duration grace = std::max(kLeastGrace, last_time_);
  lock.unlock();
  const absl::Time start = absl::Now();
  absl::Status status;
  try {
    status = RunTogether(batch, rows, grace);
  } catch (const std::bad_alloc&) {  // The others must not be left waiting.
    status = absl::ResourceExhaustedError("");
  }
  lock.lock();
  if (status == NoBatch()) rowless_.insert(&first.callable);
  --running_batches_;
  // Clients come back soon after their answers. The first must not take a whole turn for itself.
  const absl::Time end = absl::Now();
  if (status.ok()) last_time_ = end - start;
  expected_rows_ = batch.size() + queue_.size() > 1 ? rows + queued_rows_ : 0;
  expected_until_ = end + std::min((end - start) / 2, kLongestGathering);
  WakeFirst();
  for (Task* task : batch) {
    task->state = status.ok() ? Task::State::kAnswered : Task::State::kAlone;
    task->changed.notify_one();
  }
}

absl::Status Batcher::RunTogether(std::span<Task* const> batch, int64_t rows,
                                  absl::Duration grace) const {
  const Task& first = *batch[0];
  CountBatch(rows);
  const auto allowed = std::ranges::lower_bound(options_.allowed_sizes, rows);
  const int64_t size = allowed == options_.allowed_sizes.end() ? rows : *allowed;
  if (size == first.rows) {
    ASSIGN_OR_RETURN(batch[0]->results, first.callable.Run(first.feeds, first.options));
    return RowsOf(batch[0]->results) == size ? absl::OkStatus() : NoBatch();
  }

  std::vector<Tensor> feeds(first.feeds.size());
  for (size_t i = 0; i < feeds.size(); ++i) {
    ASSIGN_OR_RETURN(feeds[i], WithRows(first.feeds[i], size));
    int64_t row = 0;
    for (const Task* task : batch) {
      CopyRows(task->feeds[i], 0, feeds[i], row, task->rows);
      row += task->rows;
    }
    for (; row < size; ++row) CopyRows(first.feeds[i], 0, feeds[i], row, 1);
  }
  // The member that has given up may be the one that makes it slow.
  std::atomic<int64_t> last_nanos = INT64_MAX;
  auto interruption = [&] {
    auto waits = [](const Task* task) { return task->Interruption().ok(); };
    if (last_nanos == INT64_MAX && !std::ranges::all_of(batch, waits))
      last_nanos = absl::ToUnixNanos(absl::Now() + grace);
    return absl::GetCurrentTimeNanos() < last_nanos ? absl::OkStatus() : absl::CancelledError();
  };
  ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                   first.callable.Run(feeds, {.interruption = interruption}));
  if (RowsOf(results) != size) return NoBatch();

  int64_t row = 0;
  for (Task* task : batch) {
    for (const Tensor& result : results) {
      ASSIGN_OR_RETURN(task->results.emplace_back(), WithRows(result, task->rows));
      CopyRows(result, row, task->results.back(), 0, task->rows);
    }
    row += task->rows;
  }
  return absl::OkStatus();
}

void Batcher::Dequeue(Task& task) {
  queue_.erase(task.place);
  queued_rows_ -= task.rows;
  gauges.queued_rows -= task.rows;
}

void Batcher::WakeFirst() {
  if (!queue_.empty()) queue_.front()->changed.notify_one();
}

}  // namespace graphopt
