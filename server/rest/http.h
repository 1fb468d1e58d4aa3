// What the HTTP server and its routes share.

#ifndef SERVER_REST_HTTP_H_
#define SERVER_REST_HTTP_H_

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace graphopt {

struct HttpRequest {
  std::string_view method;
  std::string_view path;  // Decoded, and without its query.
  std::string_view body;
  std::function<bool()> is_abandoned;
};

struct HttpResponse {
  int code;
  std::string body;
  std::string_view content_type = "application/json";
};

// The code that TensorFlow Serving gives the status, with {"error": MESSAGE}.
HttpResponse ErrorResponse(const absl::Status& status);

}  // namespace graphopt

#endif  // SERVER_REST_HTTP_H_
