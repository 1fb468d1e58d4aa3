// The bodies of TensorFlow Serving's REST responses.

#ifndef SERVER_REST_JSON_RESPONSES_H_
#define SERVER_REST_JSON_RESPONSES_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/rest/json_requests.h"

namespace graphopt {

absl::StatusOr<std::string> PredictionJson(const NamedTensors& outputs, Layout layout);
std::string ResultJson(const serving::ClassificationResult& result);
std::string ResultJson(const serving::RegressionResult& result);

// With every field, under the name that its .proto file gives it.
absl::StatusOr<std::string> MessageJson(const google::protobuf::Message& message);

}  // namespace graphopt

#endif  // SERVER_REST_JSON_RESPONSES_H_
