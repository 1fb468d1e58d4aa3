#include "server/server.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <set>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "glog/logging.h"
#include "graph/status_macros.h"
#include "grpc/grpc.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "optimizer/optimizer.h"
#include "server/call_loop.h"
#include "server/limits.h"
#include "server/listening.h"
#include "server/metrics.h"
#include "server/rest/http_server.h"
#include "server/rest/routes.h"
#include "server/services.h"

namespace graphopt {
namespace {

struct Address {
  std::string_view host;
  uint32_t port = 0;
};

// gRPC would take more, such as a missing port or the name of a Unix socket.
absl::StatusOr<Address> ParseAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  Address address = {text.substr(0, colon)};
  if (colon == std::string_view::npos || address.host.empty() || address.host == "unix" ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port > UINT16_MAX) {
    return Invalid("cannot listen on \"", text, "\": expected HOST:PORT, such as ",
                   ServerOptions().listen);
  }
  return address;
}

void WarnIfExposed(std::string_view host, const std::optional<TlsOptions>& tls) {
  if (host == "localhost" || host == "[::1]" || host.starts_with("127.")) return;
  if (tls && !tls->client_authority.empty()) return;
  LOG(WARNING) << "Listening on " << host << " without "
               << (tls ? "client certificates" : "TLS or client certificates")
               << ": whoever reaches the port can use the server. See --tls-client-ca.";
}

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(const std::optional<TlsOptions>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls->client_authority.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                    : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls->client_authority;
  options.pem_key_cert_pairs = {{tls->key, tls->certificate}};
  return grpc::SslServerCredentials(options);
}

// Returns when no call has run for `quiet`, when `is_over`, or at the deadline.
void AwaitQuiet(absl::Duration quiet, absl::Time deadline, absl::FunctionRef<bool()> is_over) {
  const absl::Time start = absl::Now();
  auto is_quiet = [&] {
    const absl::Time since = std::max(start, absl::FromUnixNanos(gauges.last_call_nanos));
    return gauges.running_calls == 0 && absl::Now() > since + quiet;
  };
  while (absl::Now() < deadline && !is_over() && !is_quiet()) absl::SleepFor(absl::Milliseconds(5));
}

// A misspelt pass must stop the start, and not fail each client later.
absl::Status CheckPassNames(const SessionOptions& options) {
  Graph empty;
  return Optimize(empty, {}, {.only = options.only, .disabled = options.disabled}).status();
}

}  // namespace

struct Server::State {
  bool IsReady() const { return !draining.stop_requested() && (!models || models->IsReady()); }

  void MakeServices() {
    std::set<std::string> names;
    if (options.takes_graphs) {
      stepping.push_back(MakeMasterService(options.session));
      services.push_back(MakeGraphoptService(options.session));
      names.insert({"tensorflow.MasterService", "graphopt.v1.Graphopt"});
    }
    if (models) {
      stepping.push_back(MakePredictionService(*models));
      services.push_back(MakeModelService(*models));
      names.insert({"tensorflow.serving.PredictionService", "tensorflow.serving.ModelService"});
    }
    services.push_back(
        MakeHealthService(names, std::bind_front(&State::IsReady, this), draining.get_token()));
  }

  absl::Status StartGrpc(std::string_view host) {
    CallLoop::AskForDirectPolling();
    MakeServices();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.AddListeningPort(options.listen, CredentialsOf(options.tls), &port);
    // Otherwise a second server would silently share the port, and take half of the clients.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.SetMaxReceiveMessageSize(
        static_cast<int>(std::min<int64_t>(limits::request_bytes.value, INT_MAX)));
    for (const auto& service : stepping) builder.RegisterService(&service->methods());
    for (const auto& service : services) builder.RegisterService(service.get());
    loop = std::make_unique<CallLoop>(builder.AddCompletionQueue());
    grpc = builder.BuildAndStart();
    if (grpc == nullptr) {
      return absl::UnavailableError(absl::StrCat(
          "cannot listen on ", options.listen,
          ": the port is in use or not permitted, or the host is no address of this machine",
          options.tls ? ", or the TLS certificate and key are no pair in PEM form" : ""));
    }
    for (const auto& service : stepping) service->AwaitSteps(*loop);
    loop->Start();
    address = absl::StrCat(host, ":", port);
    WarnIfExposed(host, options.tls);
    return absl::OkStatus();
  }

  absl::Status StartHttp(const Address& wish) {
    const Routes routes = {models.get(), std::bind_front(&State::IsReady, this),
                           options.http_timeout};
    ASSIGN_OR_RETURN(http, HttpServer::Start(wish.host, static_cast<int>(wish.port), options.tls,
                                             std::bind_front(&Routes::Answer, routes)));
    http_address = absl::StrCat(wish.host, ":", http->port());
    WarnIfExposed(wish.host, options.tls);
    return absl::OkStatus();
  }

  void Drain() {
    // Long enough for a balancer to renew its connections, and so to find the port closed.
    constexpr absl::Duration kLinger = absl::Seconds(2);
    constexpr absl::Duration kLull = absl::Milliseconds(100);
    // gRPC would also wait for idle clients, which may not be reading their connections.
    constexpr absl::Duration kTimeToSend = absl::Seconds(2);
    draining.request_stop();
    absl::SleepFor(options.drain_delay);
    const absl::Time deadline = absl::Now() + options.drain_limit;
    if (models) models->StopLoading();
    if (http) http->Stop(deadline);
    StopListeningOn(port);
    AwaitQuiet(kLull, std::min(deadline, absl::Now() + kLinger), [] { return false; });
    const std::future<void> ended =
        std::async(std::launch::async, [&] { grpc->Shutdown(absl::ToChronoTime(deadline)); });
    AwaitQuiet(kTimeToSend, deadline, [&] {
      return ended.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    grpc_server_cancel_all_calls(grpc->c_server());
    if (http) EndHttp(deadline);
  }

  // A client that sends or reads slowly would hold its thread for ever.
  void EndHttp(absl::Time deadline) {
    const int http_port = http->port();
    const std::future<void> ended = std::async(std::launch::async, [&] { http.reset(); });
    const auto last_moment = absl::ToChronoTime(deadline + absl::Milliseconds(200));
    if (ended.wait_until(last_moment) != std::future_status::ready) CutConnectionsOn(http_port);
  }

  const ServerOptions options;
  std::unique_ptr<ModelManager> models;
  std::stop_source draining;
  std::once_flag drained;
  std::vector<std::unique_ptr<SteppingService>> stepping;
  std::vector<std::unique_ptr<grpc::Service>> services;
  std::unique_ptr<grpc::Server> grpc;
  std::unique_ptr<CallLoop> loop;
  std::unique_ptr<HttpServer> http;
  int port = 0;
  std::string address;
  std::string http_address;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  ASSIGN_OR_RETURN(const Address address, ParseAddress(options.listen));
  const bool has_http = !options.http_listen.empty();
  ASSIGN_OR_RETURN(const Address http_address,
                   has_http ? ParseAddress(options.http_listen) : Address());
  RETURN_IF_ERROR(CheckPassNames(options.session));
  auto state = std::make_unique<State>(options);
  if (options.serving) {
    ASSIGN_OR_RETURN(state->models, ModelManager::Start(*options.serving));
  }
  if (has_http) RETURN_IF_ERROR(state->StartHttp(http_address));
  RETURN_IF_ERROR(state->StartGrpc(address.host));
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() { Shutdown(); }

const std::string& Server::address() const { return state_->address; }
const std::string& Server::http_address() const { return state_->http_address; }

void Server::Shutdown() { std::call_once(state_->drained, &State::Drain, *state_); }

}  // namespace graphopt
