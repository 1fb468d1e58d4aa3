#include <pthread.h>

#include <csignal>
#include <iostream>

#include "glog/logging.h"
#include "graph/status_macros.h"
#include "server/server.h"
#include "tools/cli/model_flags.h"
#include "tools/cli/session_flags.h"
#include "tools/cli/subcommands.h"

namespace graphopt {
namespace {

constexpr Flag kListenFlag = {
    "listen", "HOST:PORT",
    "Where to listen. The default is 127.0.0.1:2222. Port 0 picks a free one."};

absl::Status Serve(const Arguments& arguments) {
  // Blocked before any thread starts, a GPU's driver's too, so that all inherit the mask and only
  // sigwait sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  ServerOptions options;
  options.listen = arguments.Last(kListenFlag, options.listen);
  ASSIGN_OR_RETURN(options.session, SessionOptionsFrom(arguments));

  ASSIGN_OR_RETURN(options.session.files, FileRootsFrom(arguments));
  // A misspelt pass is refused now, and not in each call.
  Graph nothing;
  RETURN_IF_ERROR(
      Optimize(nothing, {}, {.only = options.session.only, .disabled = options.session.disabled})
          .status());

  FLAGS_logtostderr = true;
  google::InitGoogleLogging("graphopt");
  std::signal(SIGPIPE, SIG_IGN);  // A reader of the log may go away.

  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  std::cout << "listening on " << server->address() << "\n" << std::flush;
  int received = 0;
  sigwait(&stop_signals, &received);
  pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);  // A second signal ends it at once.
  server->Shutdown();
  return absl::OkStatus();
}

}  // namespace

Command ServeCommand() {
  return {
      .name = "serve",
      .summary = "Serve TensorFlow sessions and the Optimize and Run calls over gRPC.",
      .details = "It has no encryption and no authentication. SIGINT or SIGTERM ends it.",
      .flags = {kListenFlag, kFileRootFlag, kJitFlag, kDeviceFlag, kThreadsFlag, kPassesFlag,
                kDisableFlag},
      .examples = R"(
  # Then, in Python: tf.compat.v1.Session("grpc://127.0.0.1:2222")
  graphopt serve

  # Pick a free port. The first line of output names it.
  graphopt serve --listen=127.0.0.1:0

  # See what a running server offers.
  grpcurl -plaintext 127.0.0.1:2222 list
)",
      .run = Serve,
  };
}

}  // namespace graphopt
