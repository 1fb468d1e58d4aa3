#ifndef SERVER_SERVER_H_
#define SERVER_SERVER_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "executor/session.h"
#include "server/serving/model_manager.h"
#include "server/tls.h"

namespace graphopt {

struct ServerOptions {
  std::string listen = "127.0.0.1:2222";  // HOST:PORT. Port 0 picks a free one.
  std::string http_listen;                // Likewise, or empty for no HTTP.
  std::optional<TlsOptions> tls;          // For both.
  // What every session starts from: jit, disabled passes and fast_math. A client can only switch
  // more off.
  SessionOptions session;
  bool takes_graphs = true;  // Whether MasterService and Graphopt are served.
  std::optional<ServingOptions> serving;
  absl::Duration http_timeout = absl::Seconds(30);
  absl::Duration drain_delay;  // From being unready to refusing calls, for balancers to notice.
  absl::Duration drain_limit = absl::Seconds(25);  // From then to cancelling those that run.
};

// Serves tensorflow.MasterService, graphopt.v1.Graphopt, TensorFlow Serving's services, reflection
// and health over gRPC, and REST, probes and metrics over HTTP. It logs through glog, which the
// program initializes.
class Server {
 public:
  // Returns once its models are loaded and it accepts calls. A malformed address or a port in use
  // is an error.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);
  ~Server();  // Shuts down.

  // HOST:PORT, with the port that was bound.
  const std::string& address() const;
  const std::string& http_address() const;

  // Drains, as the options say. Thread-safe, but not for a signal handler.
  void Shutdown();

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace graphopt

#endif  // SERVER_SERVER_H_
