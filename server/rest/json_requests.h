// The bodies of TensorFlow Serving's REST requests.

#ifndef SERVER_REST_JSON_REQUESTS_H_
#define SERVER_REST_JSON_REQUESTS_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/serving/inference.h"

namespace graphopt {

// How a predict request holds its tensors, and so how the answer does.
enum class Layout : uint8_t {
  kRows,     // "instances": one item for each index of the first axis.
  kColumns,  // "inputs": whole tensors.
};

struct JsonPrediction {
  const ServedSignature* signature = nullptr;
  Layout layout = Layout::kRows;
  NamedTensors inputs;
};

// The signature gives the tensors their dtypes.
absl::StatusOr<JsonPrediction> ParsePrediction(
    std::string_view body,
    absl::FunctionRef<absl::StatusOr<const ServedSignature*>(std::string_view)> find_signature);

// For classify and regress. It sets only the signature's name in `spec`.
absl::Status ParseExamples(std::string_view body, serving::ModelSpec& spec, serving::Input& input);

}  // namespace graphopt

#endif  // SERVER_REST_JSON_REQUESTS_H_
