#ifndef SERVER_SERVING_WARM_UP_H_
#define SERVER_SERVING_WARM_UP_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "server/serving/served_model.h"

namespace graphopt {

// Compiles a model before it takes traffic. If its folder has the file
// assets.extra/tf_serving_warmup_requests, those requests run, and one that fails is an error.
// Otherwise each repeatable signature runs on zeros, whatever comes of it.
absl::Status WarmUp(ServedModel& model, const std::string& folder, const ModelOptions& options,
                    const std::function<bool()>& is_cancelled);

}  // namespace graphopt

#endif  // SERVER_SERVING_WARM_UP_H_
