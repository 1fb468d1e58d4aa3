// tensorflow.MasterService, which tf.compat.v1.Session calls.

#include "graph/io/graph_proto.h"
#include "graph/status_macros.h"
#include "kernels/gpu/gpu.h"
#include "kernels/resources.h"
#include "proto/master.grpc.pb.h"
#include "server/services.h"
#include "server/session_table.h"
#include "server/step_call.h"
#include "server/translate.h"

namespace graphopt {
namespace {

namespace tf = tensorflow;
using grpc::ServerContext;

template <typename Message>
Endpoints EndpointsOf(const Message& message) {
  return {.feeds = {message.feed().begin(), message.feed().end()},
          .fetches = {message.fetch().begin(), message.fetch().end()},
          .targets = {message.target().begin(), message.target().end()}};
}

using Methods = tf::MasterService::WithAsyncMethod_RunStep<
    tf::MasterService::WithAsyncMethod_RunCallable<tf::MasterService::Service>>;
using RunStepCall = StepCall<tf::RunStepRequest, tf::RunStepResponse>;
using RunCallableCall = StepCall<tf::RunCallableRequest, tf::RunCallableResponse>;

class MasterService final : public SteppingService, public Methods {
 public:
  explicit MasterService(SessionOptions defaults) : defaults_(std::move(defaults)) {}

  grpc::Service& methods() override { return *this; }

  void AwaitSteps(CallLoop& loop) override {
    RunStepCall::Await(run_step_, loop);
    RunCallableCall::Await(run_callable_, loop);
  }

  grpc::Status CreateSession(ServerContext* /*context*/, const tf::CreateSessionRequest* request,
                             tf::CreateSessionResponse* response) override {
    return Answer("CreateSession", [&] { return Create(Owned(request), *response); });
  }

  grpc::Status ExtendSession(ServerContext* /*context*/, const tf::ExtendSessionRequest* request,
                             tf::ExtendSessionResponse* response) override {
    return Answer("ExtendSession", [&] { return Extend(Owned(request), *response); });
  }

  grpc::Status PartialRunSetup(ServerContext* /*context*/,
                               const tf::PartialRunSetupRequest* request,
                               tf::PartialRunSetupResponse* response) override {
    return Answer("PartialRunSetup", [&] { return SetUp(*request, *response); });
  }

  grpc::Status CloseSession(ServerContext* /*context*/, const tf::CloseSessionRequest* request,
                            tf::CloseSessionResponse* /*response*/) override {
    auto close = [&] { return sessions_.Close(request->session_handle()); };
    return Answer("CloseSession", close, Admission::kAlways);
  }

  grpc::Status ListDevices(ServerContext* /*context*/, const tf::ListDevicesRequest* request,
                           tf::ListDevicesResponse* response) override {
    std::span<gpu::Gpu* const> gpus = defaults_.gpus;
    if (!request->session_handle().empty()) {
      const auto session = sessions_.Find(request->session_handle());
      if (!session.ok()) return Answer("ListDevices", [&] { return session.status(); });
      gpus = gpus.first((*session)->gpu_count());
    }
    tf::DeviceAttributes& cpu = *response->add_local_device();
    cpu.set_name(kCpuDevice);
    cpu.set_device_type("CPU");
    for (const gpu::Gpu* gpu : gpus) {
      tf::DeviceAttributes& device = *response->add_local_device();
      device.set_name(DeviceName(gpu->index()));
      device.set_device_type("GPU");
      device.set_memory_limit(gpu->info().memory_bytes);
      device.set_physical_device_desc(gpu->info().description);
    }
    return grpc::Status::OK;
  }

  grpc::Status Reset(ServerContext* /*context*/, const tf::ResetRequest* request,
                     tf::ResetResponse* /*response*/) override {
    sessions_.CloseAll();
    if (request->container().empty()) variables_->Clear(kDefaultContainer);
    for (const std::string& container : request->container()) variables_->Clear(container);
    return grpc::Status::OK;
  }

  grpc::Status MakeCallable(ServerContext* /*context*/, const tf::MakeCallableRequest* request,
                            tf::MakeCallableResponse* response) override {
    return Answer("MakeCallable", [&] { return Make(*request, *response); });
  }

  grpc::Status ReleaseCallable(ServerContext* /*context*/,
                               const tf::ReleaseCallableRequest* request,
                               tf::ReleaseCallableResponse* /*response*/) override {
    auto release = [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session_handle()));
      return session->Release(request->handle());
    };
    return Answer("ReleaseCallable", release, Admission::kAlways);
  }

 private:
  grpc::Status AnswerStep(const ServerContext& context, tf::RunStepRequest& request,
                          tf::RunStepResponse& response) {
    grpc::Status status = Answer("RunStep", [&] { return Step(context, request, response); });
    if (status.ok() || !request.store_errors_in_response_body()) return status;
    response.set_status_code(static_cast<tf::error::Code>(status.error_code()));
    response.set_status_error_message(status.error_message());
    return grpc::Status::OK;
  }

  grpc::Status AnswerCall(const ServerContext& context, tf::RunCallableRequest& request,
                          tf::RunCallableResponse& response) {
    return Answer("RunCallable", [&] { return Call(context, request, response); });
  }

  absl::Status Create(tf::CreateSessionRequest& request, tf::CreateSessionResponse& response) {
    ASSIGN_OR_RETURN(SessionOptions options, ApplyConfig(request.config(), defaults_));
    if (!request.config().isolate_session_state()) options.variables = variables_;
    ASSIGN_OR_RETURN(GraphSpec graph, TakeGraph(*request.mutable_graph_def()));
    ASSIGN_OR_RETURN(auto session, ClientSession::Create(std::move(graph), std::move(options),
                                                         PlacementOnArrival(request.config())));
    ASSIGN_OR_RETURN(*response.mutable_session_handle(), sessions_.Add(std::move(session)));
    return absl::OkStatus();
  }

  absl::Status Extend(tf::ExtendSessionRequest& request, tf::ExtendSessionResponse& response) {
    ASSIGN_OR_RETURN(const auto session, sessions_.Find(request.session_handle()));
    ASSIGN_OR_RETURN(GraphSpec more, TakeGraph(*request.mutable_graph_def()));
    ASSIGN_OR_RETURN(const int64_t version,
                     session->Extend(std::move(more), request.current_graph_version()));
    response.set_new_graph_version(version);
    return absl::OkStatus();
  }

  absl::Status SetUp(const tf::PartialRunSetupRequest& request,
                     tf::PartialRunSetupResponse& response) {
    ASSIGN_OR_RETURN(const auto session, sessions_.Find(request.session_handle()));
    RETURN_IF_ERROR(session->Admit(request.request_id()));
    ASSIGN_OR_RETURN(*response.mutable_partial_run_handle(),
                     session->SetUpPartialRun(EndpointsOf(request)));
    return absl::OkStatus();
  }

  absl::Status Step(const ServerContext& context, tf::RunStepRequest& request,
                    tf::RunStepResponse& response) {
    ASSIGN_OR_RETURN(const auto session, sessions_.Find(request.session_handle()));
    RETURN_IF_ERROR(session->Admit(request.request_id()));
    ASSIGN_OR_RETURN(const RunWishes wishes, WishesFromProto(request.options()));

    Endpoints endpoints{.fetches = {request.fetch().begin(), request.fetch().end()},
                        .targets = {request.target().begin(), request.target().end()}};
    std::vector<Tensor> feeds;
    RepeatBudget budget;
    for (tf::NamedTensorProto& feed : *request.mutable_feed()) {
      endpoints.feeds.push_back(feed.name());
      ASSIGN_OR_RETURN(feeds.emplace_back(), TakeFeed(feed.name(), *feed.mutable_tensor(), budget));
    }
    tf::RunMetadata& metadata = *response.mutable_metadata();
    RunOutcome outcome;
    if (request.partial_run_handle().empty()) {
      ASSIGN_OR_RETURN(const DeclaredRun run, session->Declare(std::move(endpoints), wishes));
      ASSIGN_OR_RETURN(outcome, RunForClient(context, *session, run, feeds, metadata));
    } else {
      auto step = [&](const RunOptions& options) {
        return session->StepPartialRun(request.partial_run_handle(), endpoints, feeds, options);
      };
      ASSIGN_OR_RETURN(outcome, WorkForClient(context, *session, wishes, step, metadata));
    }
    for (int i = 0; i < request.fetch_size(); ++i) {
      tf::NamedTensorProto& result = *response.add_tensor();
      result.set_name(request.fetch(i));
      TensorToProto(outcome.results[i], TensorEncoding::kContent, *result.mutable_tensor());
    }
    return absl::OkStatus();
  }

  absl::Status Make(const tf::MakeCallableRequest& request, tf::MakeCallableResponse& response) {
    ASSIGN_OR_RETURN(const auto session, sessions_.Find(request.session_handle()));
    RETURN_IF_ERROR(session->Admit(request.request_id()));
    const tf::CallableOptions& options = request.options();
    RETURN_IF_ERROR(CheckCallableDevices(options));
    ASSIGN_OR_RETURN(const RunWishes wishes, WishesFromProto(options.run_options()));
    std::vector<Connection> connections;
    connections.reserve(options.tensor_connection_size());
    for (const tf::TensorConnection& connection : options.tensor_connection()) {
      connections.push_back({connection.from_tensor(), connection.to_tensor()});
    }
    ASSIGN_OR_RETURN(DeclaredRun run, session->Declare(EndpointsOf(options), wishes, connections));
    response.set_handle(session->Keep(std::move(run)));
    return absl::OkStatus();
  }

  absl::Status Call(const ServerContext& context, tf::RunCallableRequest& request,
                    tf::RunCallableResponse& response) {
    ASSIGN_OR_RETURN(const auto session, sessions_.Find(request.session_handle()));
    RETURN_IF_ERROR(session->Admit(request.request_id()));
    ASSIGN_OR_RETURN(const auto run, session->Find(request.handle()));
    const std::vector<std::string>& names = run->endpoints.feeds;
    if (request.feed_size() != std::ssize(names)) {
      return Invalid("the callable takes ", names.size(), " feeds, not ", request.feed_size());
    }
    std::vector<Tensor> feeds(names.size());
    RepeatBudget budget;
    for (int i = 0; i < request.feed_size(); ++i) {
      ASSIGN_OR_RETURN(feeds[i], TakeFeed(names[i], *request.mutable_feed(i), budget));
    }
    ASSIGN_OR_RETURN(const RunOutcome outcome,
                     RunForClient(context, *session, *run, feeds, *response.mutable_metadata()));
    for (const Tensor& result : outcome.results) {
      TensorToProto(result, TensorEncoding::kContent, *response.add_fetch());
    }
    return absl::OkStatus();
  }

  const SessionOptions defaults_;
  const std::shared_ptr<ResourceStore> variables_ = std::make_shared<ResourceStore>();
  SessionTable sessions_;
  const RunStepCall::Method run_step_ = {std::bind_front(&MasterService::RequestRunStep, this),
                                         std::bind_front(&MasterService::AnswerStep, this)};
  const RunCallableCall::Method run_callable_ = {
      std::bind_front(&MasterService::RequestRunCallable, this),
      std::bind_front(&MasterService::AnswerCall, this)};
};

}  // namespace

std::unique_ptr<SteppingService> MakeMasterService(const SessionOptions& defaults) {
  return std::make_unique<MasterService>(defaults);
}

}  // namespace graphopt
