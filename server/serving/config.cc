#include "server/serving/config.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "graph/io/message_file.h"
#include "graph/status_macros.h"
#include "proto/serving_config.pb.h"

namespace graphopt {
namespace {

namespace serving = tensorflow::serving;

absl::StatusOr<ModelConfig> ConfigFromProto(const serving::ModelConfig& proto) {
  if (proto.base_path().empty()) return Invalid("it has no base_path");
  if (proto.model_type() == serving::OTHER ||
      (!proto.model_platform().empty() && proto.model_platform() != "tensorflow")) {
    return Invalid("its model_platform is not \"tensorflow\"");
  }
  ModelConfig config = {.base_path = proto.base_path(),
                        .labels = {proto.version_labels().begin(), proto.version_labels().end()}};
  const auto& policy = proto.model_version_policy();
  const bool is_latest = !policy.has_all() && !policy.has_specific();
  config.most_versions = is_latest ? std::max(policy.latest().num_versions(), 1U) : SIZE_MAX;
  if (policy.has_specific()) {
    config.specific.emplace(policy.specific().versions().begin(),
                            policy.specific().versions().end());
  }
  return config;
}

absl::StatusOr<BatchingOptions> BatchingFromProto(const serving::BatchingParameters& proto) {
  BatchingOptions options;
  if (proto.has_max_batch_size()) options.max_rows = proto.max_batch_size().value();
  if (proto.enable_large_batch_splitting().value() && proto.has_max_execution_batch_size()) {
    options.max_rows = proto.max_execution_batch_size().value();
  }
  if (proto.has_max_enqueued_batches()) {
    options.max_queued_batches = proto.max_enqueued_batches().value();
  }
  if (proto.has_num_batch_threads())
    options.max_running_batches = proto.num_batch_threads().value();
  if (proto.has_batch_timeout_micros())
    options.timeout = absl::Microseconds(proto.batch_timeout_micros().value());
  for (const auto& [name, value] : {std::pair("the size of a batch", options.max_rows),
                                    std::pair("max_enqueued_batches", options.max_queued_batches),
                                    std::pair("num_batch_threads", options.max_running_batches)}) {
    if (value < 1 || value > INT32_MAX)
      return Invalid(name, " must be from 1 to ", INT32_MAX, ", not ", value);
  }
  if (proto.batch_timeout_micros().value() < 0) return Invalid("batch_timeout_micros is negative");
  std::vector<int64_t>& sizes = options.allowed_sizes;
  sizes.assign(proto.allowed_batch_sizes().begin(), proto.allowed_batch_sizes().end());
  if (!sizes.empty() &&
      (sizes[0] < 1 || !std::ranges::is_sorted(sizes) || sizes.back() != options.max_rows)) {
    return Invalid("allowed_batch_sizes must ascend to the size of a batch, ", options.max_rows);
  }
  return options;
}

template <typename Message, typename Result>
absl::StatusOr<Result> ReadAs(const std::string& path,
                              absl::StatusOr<Result> (*translate)(const Message&)) {
  Message proto;
  RETURN_IF_ERROR(ReadSettingsFile(path, proto));
  absl::StatusOr<Result> result = translate(proto);
  RETURN_IF_ERROR(WithContext(result.status(), path));
  return result;
}

}  // namespace

absl::StatusOr<ModelConfigs> ConfigsFromProto(const serving::ModelServerConfig& proto) {
  if (!proto.has_model_config_list()) return Invalid("the config has no model_config_list");
  ModelConfigs configs;
  for (const serving::ModelConfig& model : proto.model_config_list().config()) {
    if (model.name().empty()) return Invalid("a model has no name");
    absl::StatusOr<ModelConfig> config = ConfigFromProto(model);
    RETURN_IF_ERROR(WithContext(config.status(), "model \"" + model.name() + "\""));
    if (!configs.emplace(model.name(), *std::move(config)).second) {
      return Invalid("model \"", model.name(), "\" is listed twice");
    }
  }
  return configs;
}

absl::StatusOr<ModelConfigs> ReadModelConfigFile(const std::string& path) {
  return ReadAs(path, ConfigsFromProto);
}

absl::StatusOr<BatchingOptions> ReadBatchingFile(const std::string& path) {
  if (path.empty()) return BatchingOptions();
  return ReadAs(path, BatchingFromProto);
}

}  // namespace graphopt
