#ifndef SERVER_SERVICES_H_
#define SERVER_SERVICES_H_

// The services, and what their methods share.

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "executor/session.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/server_context.h"
#include "proto/config.pb.h"
#include "server/call_loop.h"
#include "server/calls.h"
#include "server/client_session.h"

namespace graphopt {

class ModelManager;

// Its methods that run a step are answered by a CallLoop, and the others by gRPC's threads.
class SteppingService {
 public:
  virtual ~SteppingService() = default;
  virtual grpc::Service& methods() = 0;
  virtual void AwaitSteps(CallLoop& loop) = 0;
};

std::unique_ptr<SteppingService> MakeMasterService(const SessionOptions& defaults);
// `services` are the names that it knows. Its streams end with `stopping`.
std::unique_ptr<grpc::Service> MakeHealthService(std::set<std::string> services,
                                                 std::function<bool()> is_ready,
                                                 std::stop_token stopping);
std::unique_ptr<SteppingService> MakePredictionService(const ModelManager& models);
std::unique_ptr<grpc::Service> MakeModelService(ModelManager& models);
std::unique_ptr<grpc::Service> MakeGraphoptService(const SessionOptions& defaults);

// gRPC parses each call's request into a message of its own that nothing reads afterwards, so a
// method may move graphs and tensors out of it.
template <typename Request>
Request& Owned(const Request* request) {
  return const_cast<Request&>(*request);
}

// ServeCall, for gRPC.
grpc::Status Answer(std::string_view method, absl::FunctionRef<absl::Status()> work,
                    Admission admission = Admission::kLimited);

Watchdog WatchdogOf(const grpc::ServerContext& context,
                    absl::Duration timeout = absl::InfiniteDuration());

struct RunOutcome {
  std::vector<Tensor> results;
  Trace trace;  // If step_stats were asked for.
};

// Runs until it is done, its time is up, the call is cancelled or the session is closed. Adds to
// `metadata` what the run's wishes ask for.
absl::StatusOr<RunOutcome> RunForClient(const grpc::ServerContext& context,
                                        const ClientSession& session, const DeclaredRun& run,
                                        std::span<const Tensor> feeds,
                                        tensorflow::RunMetadata& metadata);

// The same for work that is no callable, and so has no partition graph.
using ClientWork = absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(const RunOptions&)>;
absl::StatusOr<RunOutcome> WorkForClient(const grpc::ServerContext& context,
                                         const ClientSession& session, const RunWishes& wishes,
                                         ClientWork work, tensorflow::RunMetadata& metadata);

}  // namespace graphopt

#endif  // SERVER_SERVICES_H_
