#ifndef SERVER_SERVER_H_
#define SERVER_SERVER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "executor/session.h"

namespace graphopt {

struct ServerOptions {
  std::string listen = "127.0.0.1:2222";  // HOST:PORT. Port 0 picks a free one.
  // What every session starts from: jit, disabled passes and fast_math. A client can only switch
  // more off.
  SessionOptions session;
};

// Serves tensorflow.MasterService, graphopt.v1.Graphopt, reflection and health over plaintext gRPC.
// It logs through glog, which the program initializes.
class Server {
 public:
  // Returns once it accepts calls. A malformed address or a port in use is an error.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);
  ~Server();  // Shuts down.

  // HOST:PORT, with the port that was bound.
  const std::string& address() const;

  // Gives running calls a moment to finish, then cancels them. Thread-safe, but not for a signal
  // handler.
  void Shutdown();
  // Blocks until another thread calls Shutdown.
  void Wait();

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace graphopt

#endif  // SERVER_SERVER_H_
