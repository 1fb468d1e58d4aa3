// From TensorFlow Serving's configuration to ours. Errors name the file or the model.

#ifndef SERVER_SERVING_CONFIG_H_
#define SERVER_SERVING_CONFIG_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "server/serving/batcher.h"

namespace tensorflow::serving {
class ModelServerConfig;
}

namespace graphopt {

struct ModelConfig {
  bool operator==(const ModelConfig&) const = default;

  std::string base_path;
  size_t most_versions = 1;                   // The highest that load are served.
  std::optional<std::set<int64_t>> specific;  // If set, no other is served.
  std::map<std::string, int64_t, std::less<>> labels;
};

// By the models' names.
using ModelConfigs = std::map<std::string, ModelConfig, std::less<>>;

absl::StatusOr<ModelConfigs> ConfigsFromProto(const tensorflow::serving::ModelServerConfig& proto);
absl::StatusOr<ModelConfigs> ReadModelConfigFile(const std::string& path);

// An empty path gives the defaults.
absl::StatusOr<BatchingOptions> ReadBatchingFile(const std::string& path);

}  // namespace graphopt

#endif  // SERVER_SERVING_CONFIG_H_
