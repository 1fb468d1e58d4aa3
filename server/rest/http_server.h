#ifndef SERVER_REST_HTTP_SERVER_H_
#define SERVER_REST_HTTP_SERVER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/rest/http.h"
#include "server/tls.h"

namespace graphopt {

// HTTP/1.1, with a thread for each connection.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(std::string_view host, int port,
                                                           const std::optional<TlsOptions>& tls,
                                                           Handler handler);
  // Stops, and waits for the handlers.
  ~HttpServer();

  int port() const;
  // Takes no more connections or requests. Those that have begun count as abandoned at `deadline`.
  void Stop(absl::Time deadline);

 private:
  struct State;
  explicit HttpServer(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace graphopt

#endif  // SERVER_REST_HTTP_SERVER_H_
