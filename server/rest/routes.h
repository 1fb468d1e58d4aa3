#ifndef SERVER_REST_ROUTES_H_
#define SERVER_REST_ROUTES_H_

#include <functional>

#include "absl/time/time.h"
#include "server/rest/http.h"

namespace graphopt {

class ModelManager;

// TensorFlow Serving's REST API, the probes and the metrics.
struct Routes {
  HttpResponse Answer(const HttpRequest& request) const;

  const ModelManager* models;  // Null if none are served.
  std::function<bool()> is_ready;
  absl::Duration timeout;
};

}  // namespace graphopt

#endif  // SERVER_REST_ROUTES_H_
