#include "server/services.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "graph/io/graph_proto.h"
#include "graph/status_macros.h"
#include "server/translate.h"

namespace graphopt {

grpc::Status Answer(std::string_view method, absl::FunctionRef<absl::Status()> work,
                    Admission admission) {
  const absl::Status status = ServeCall(method, work, admission);
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

Watchdog WatchdogOf(const grpc::ServerContext& context, absl::Duration timeout) {
  return {std::min(absl::Now() + timeout, absl::FromChrono(context.deadline())),
          [&context] { return context.IsCancelled(); }};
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
  Watchdog watchdog = WatchdogOf(context, wishes.timeout);
  auto interruption = [&] {
    return session.closed() ? absl::CancelledError("the session was closed") : watchdog.Check();
  };
  RunOutcome outcome;
  const RunOptions options{.trace = wishes.step_stats ? &outcome.trace : nullptr,
                           .interruption = interruption};
  ASSIGN_OR_RETURN(outcome.results, work(options));
  RETURN_IF_ERROR(CheckResultSize(outcome.results));
  if (wishes.step_stats) TraceToProto(outcome.trace, *metadata.mutable_step_stats());
  return outcome;
}

}  // namespace graphopt
