#include "server/server.h"

#include <chrono>
#include <climits>

#include "absl/strings/numbers.h"
#include "graph/status_macros.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/services.h"

namespace graphopt {
namespace {

constexpr auto kShutdownGrace = std::chrono::seconds(2);

// gRPC would take more, such as a missing port or the name of a Unix socket.
absl::StatusOr<std::string_view> HostOf(std::string_view address) {
  const size_t colon = address.rfind(':');
  const std::string_view host = address.substr(0, colon);
  uint32_t port = 0;
  if (colon == std::string_view::npos || host.empty() || host == "unix" ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > UINT16_MAX) {
    return Invalid("cannot listen on \"", address, "\": expected HOST:PORT, such as ",
                   ServerOptions().listen);
  }
  return host;
}

// A misspelt pass must stop the start, and not fail each client later.
absl::Status CheckPassNames(const SessionOptions& options) {
  Graph empty;
  return Optimize(empty, {}, {.disabled = options.disabled}).status();
}

}  // namespace

struct Server::State {
  std::unique_ptr<SteppingService> master;
  std::unique_ptr<grpc::Service> graphopt;
  std::stop_source stopping;
  std::unique_ptr<grpc::Service> health = MakeHealthService(stopping.get_token());
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<CallLoop> loop;
  std::string address;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  ASSIGN_OR_RETURN(const std::string_view host, HostOf(options.listen));
  RETURN_IF_ERROR(CheckPassNames(options.session));
  CallLoop::AskForDirectPolling();
  auto state = std::make_unique<State>(MakeMasterService(options.session),
                                       MakeGraphoptService(options.session));

  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(options.listen, grpc::InsecureServerCredentials(), &port);
  // Otherwise a second server would silently share the port, and take half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(INT_MAX);
  builder.RegisterService(&state->master->methods());
  builder.RegisterService(state->health.get());
  builder.RegisterService(state->graphopt.get());
  state->loop = std::make_unique<CallLoop>(builder.AddCompletionQueue());
  state->server = builder.BuildAndStart();
  if (state->server == nullptr) {
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", options.listen,
        ": the port is in use or not permitted, or the host is no address of this machine"));
  }
  state->master->AwaitSteps(*state->loop);
  state->loop->Start();
  state->address = absl::StrCat(host, ":", port);
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() { Shutdown(); }

const std::string& Server::address() const { return state_->address; }

void Server::Shutdown() {
  state_->stopping.request_stop();
  state_->server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

void Server::Wait() { state_->server->Wait(); }

}  // namespace graphopt
