#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "glog/logging.h"
#include "graph/io/file.h"
#include "graph/status_macros.h"
#include "server/limits.h"
#include "server/server.h"
#include "tools/cli/limit_flags.h"
#include "tools/cli/model_flags.h"
#include "tools/cli/serving_flags.h"
#include "tools/cli/session_flags.h"
#include "tools/cli/subcommands.h"

namespace graphopt {
namespace {

constexpr Flag kListenFlag = {
    "listen", "HOST:PORT",
    "Where to listen. The default is 127.0.0.1:2222. Port 0 picks a free one."};
constexpr Flag kHttpListenFlag = {
    "http-listen", "HOST:PORT",
    "Where to serve REST, probes and metrics. Port 0 picks a free one."};
constexpr Flag kTlsCertFlag = {"tls-cert", "FILE", "Speak TLS on both ports, with this PEM chain."};
constexpr Flag kTlsKeyFlag = {"tls-key", "FILE", "The certificate's private key."};
constexpr Flag kTlsClientCaFlag = {"tls-client-ca", "FILE",
                                   "Admit only clients whose certificate this authority signed."};
constexpr Flag kDrainDelayFlag = {
    "drain-delay", "SECONDS",
    "After SIGTERM, go on serving for so long while probes say not ready. The default is 0."};
constexpr Flag kDrainLimitFlag = {"drain-limit", "SECONDS",
                                  "Then give running calls so long to end. The default is 25."};

constexpr std::array kServerLimits = {&limits::request_bytes, &limits::concurrent_calls,
                                      &limits::connections, &limits::sessions,
                                      &limits::idle_seconds};

absl::StatusOr<std::string> ReadPem(const Arguments& arguments, const Flag& flag) {
  const std::string path = arguments.Last(flag);
  if (path.empty()) return UsageError("TLS needs both --tls-cert and --tls-key");
  ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  if (!absl::StrContains(contents, "-----BEGIN ")) return Invalid(path, " is not in PEM form");
  return std::string(WithoutByteOrderMark(contents));
}

absl::StatusOr<ServerOptions> OptionsFrom(const Arguments& arguments) {
  ServerOptions options;
  options.listen = arguments.Last(kListenFlag, options.listen);
  options.http_listen = arguments.Last(kHttpListenFlag);
  if (arguments.Has(kTlsCertFlag) || arguments.Has(kTlsKeyFlag) ||
      arguments.Has(kTlsClientCaFlag)) {
    TlsOptions& tls = options.tls.emplace();
    ASSIGN_OR_RETURN(tls.certificate, ReadPem(arguments, kTlsCertFlag));
    ASSIGN_OR_RETURN(tls.key, ReadPem(arguments, kTlsKeyFlag));
    if (arguments.Has(kTlsClientCaFlag)) {
      ASSIGN_OR_RETURN(tls.client_authority, ReadPem(arguments, kTlsClientCaFlag));
    }
  }
  ASSIGN_OR_RETURN(options.drain_delay, arguments.Seconds(kDrainDelayFlag, options.drain_delay));
  ASSIGN_OR_RETURN(options.drain_limit, arguments.Seconds(kDrainLimitFlag, options.drain_limit));
  ASSIGN_OR_RETURN(options.session, SessionOptionsFrom(arguments));
  ASSIGN_OR_RETURN(options.session.files, FileRootsFrom(arguments));
  RETURN_IF_ERROR(ApplyServingFlags(arguments, arguments.Has(kListenFlag), options));
  return options;
}

enum class Phase : uint8_t { kStarting, kServing, kStopping };
constinit std::atomic<Phase> phase = Phase::kStarting;

// The first signal asks for a drain, unless there is nothing to drain yet. A second ends it at
// once. To be called before any thread starts, a GPU's driver's too, so that all inherit the mask.
void WatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int received = 0;
    sigwait(&signals, &received);
    if (phase.exchange(Phase::kStopping) == Phase::kStarting) std::quick_exit(EXIT_SUCCESS);
    phase.notify_one();
    sigwait(&signals, &received);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(received);
  }).detach();
}

absl::Status Serve(const Arguments& arguments) {
  WatchSignals();

  RETURN_IF_ERROR(ApplyLimitFlags(kServerLimits, arguments));
  ASSIGN_OR_RETURN(const ServerOptions options, OptionsFrom(arguments));
  FLAGS_logtostderr = true;
  google::InitGoogleLogging("graphopt");
  std::signal(SIGPIPE, SIG_IGN);  // A reader of the log may go away.
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  phase = Phase::kServing;
  std::cout << "listening on " << server->address() << "\n";
  if (!options.http_listen.empty()) std::cout << "HTTP on " << server->http_address() << "\n";
  std::cout << std::flush;

  phase.wait(Phase::kServing);
  server->Shutdown();
  return absl::OkStatus();
}

}  // namespace

Command ServeCommand() {
  Command command = {
      .name = "serve",
      .summary = "Serve TensorFlow sessions, TF Serving's API, and the Optimize and Run calls.",
      .details = "SIGINT or SIGTERM drains it, and a second ends it at once.",
      .flags = {kListenFlag, kHttpListenFlag, kTlsCertFlag, kTlsKeyFlag, kTlsClientCaFlag,
                kDrainDelayFlag, kDrainLimitFlag, kFileRootFlag, kJitFlag, kDeviceFlag,
                kThreadsFlag, kPassesFlag, kDisableFlag},
      .examples = R"(
  # Then, in Python: tf.compat.v1.Session("grpc://127.0.0.1:2222")
  graphopt serve
  # Pick a free port. The first line of output names it.
  graphopt serve --listen=127.0.0.1:0
  # In place of tensorflow_model_server.
  graphopt serve --port=8500 --rest_api_port=8501 --model_name=ranker --model_base_path=/models/ranker
  # See what a running server offers.
  grpcurl -plaintext 127.0.0.1:2222 list
)",
      .run = Serve,
  };
  std::ranges::copy(ServingFlags(), std::back_inserter(command.flags));
  AddLimitFlags(kServerLimits, command);
  return command;
}

}  // namespace graphopt
