#include "server/services.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "graph/io/graph_proto.h"
#include "graph/status_macros.h"
#include "server/errors.h"
#include "server/translate.h"

namespace graphopt {
namespace {

class Watchdog {
 public:
  Watchdog(const grpc::ServerContext& context, const ClientSession& session, absl::Duration timeout)
      : context_(context), session_(session) {
    const absl::Time now = absl::Now();
    deadline_ = std::min(now + timeout, absl::FromChrono(context.deadline()));
    next_poll_nanos_ = absl::ToUnixNanos(now) + kPollNanos;
  }

  absl::Status Check() {
    if (session_.closed()) return absl::CancelledError("the session was closed");
    const int64_t now = absl::GetCurrentTimeNanos();
    if (now < next_poll_nanos_.load(std::memory_order_relaxed)) return absl::OkStatus();
    next_poll_nanos_.store(now + kPollNanos, std::memory_order_relaxed);
    if (absl::FromUnixNanos(now) >= deadline_) {
      return absl::DeadlineExceededError("the run passed its deadline");
    }
    return context_.IsCancelled() ? absl::CancelledError("the call was cancelled")
                                  : absl::OkStatus();
  }

 private:
  // Asking gRPC costs more than a small step does.
  static constexpr int64_t kPollNanos = 2'000'000;

  const grpc::ServerContext& context_;
  const ClientSession& session_;
  absl::Time deadline_;
  std::atomic<int64_t> next_poll_nanos_;
};

}  // namespace

grpc::Status Answer(std::string_view method, const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  const absl::Status failure = ReportFailure(method, status);
  return {static_cast<grpc::StatusCode>(failure.code()), std::string(failure.message())};
}

absl::StatusOr<RunOutcome> RunForClient(const grpc::ServerContext& context,
                                        const ClientSession& session, const DeclaredRun& run,
                                        std::span<const Tensor> feeds,
                                        tensorflow::RunMetadata& metadata) {
  auto work = [&](const RunOptions& options) { return run.callable->Run(feeds, options); };
  ASSIGN_OR_RETURN(RunOutcome outcome, WorkForClient(context, session, run.wishes, work, metadata));
  if (run.wishes.partition_graphs) {
    GraphToProto(run.callable->PartitionGraph(), *metadata.add_partition_graphs());
  }
  return outcome;
}

absl::StatusOr<RunOutcome> WorkForClient(const grpc::ServerContext& context,
                                         const ClientSession& session, const RunWishes& wishes,
                                         ClientWork work, tensorflow::RunMetadata& metadata) {
  Watchdog watchdog(context, session, wishes.timeout);
  RunOutcome outcome;
  const RunOptions options{.trace = wishes.step_stats ? &outcome.trace : nullptr,
                           .interruption = [&watchdog] { return watchdog.Check(); }};
  ASSIGN_OR_RETURN(outcome.results, work(options));
  RETURN_IF_ERROR(CheckResultSize(outcome.results));
  if (wishes.step_stats) TraceToProto(outcome.trace, *metadata.mutable_step_stats());
  return outcome;
}

}  // namespace graphopt
