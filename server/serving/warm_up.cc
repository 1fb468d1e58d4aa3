#include "server/serving/warm_up.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "graph/io/file.h"
#include "graph/io/sorted_table.h"
#include "graph/status_macros.h"
#include "server/calls.h"
#include "server/serving/inference.h"

namespace graphopt {
namespace {

// On zeros, a loop may never end.
constexpr absl::Duration kTimeForZeros = absl::Seconds(20);

constexpr absl::Duration kTimeForRequests = absl::Minutes(10);  // No other version loads meanwhile.

// Takes `size` bytes and the checksum after them.
std::optional<std::string_view> TakeChecked(std::string_view& bytes, uint64_t size) {
  constexpr size_t kChecksumBytes = 4;
  if (size > bytes.size()) return std::nullopt;
  const std::string_view data = bytes.substr(0, size);
  if (bytes.substr(size, kChecksumBytes) != Fixed32(Masked(absl::ComputeCrc32c(data)))) {
    return std::nullopt;
  }
  bytes.remove_prefix(size + kChecksumBytes);
  return data;
}

// A TFRecord is its size and its bytes, each with a checksum.
std::optional<std::string_view> TakeRecord(std::string_view& bytes) {
  uint64_t size = 0;
  const std::optional<std::string_view> header = TakeChecked(bytes, sizeof(size));
  if (!header) return std::nullopt;
  std::memcpy(&size, header->data(), sizeof(size));
  return TakeChecked(bytes, size);
}

absl::Status Replay(ServedModel& model, std::string_view record, const RunOptions& options) {
  serving::PredictionLog log;
  if (!log.ParseFromString(record)) return Invalid("it is no PredictionLog");
  auto infer = [&](auto* logged, auto response) {
    return Infer(model, *logged->mutable_request(), options, response);
  };
  if (log.has_predict_log()) return infer(log.mutable_predict_log(), serving::PredictResponse());
  if (log.has_regress_log()) return infer(log.mutable_regress_log(), serving::RegressionResponse());
  if (log.has_classify_log()) {
    return infer(log.mutable_classify_log(), serving::ClassificationResponse());
  }
  if (log.has_multi_inference_log()) {
    return infer(log.mutable_multi_inference_log(), serving::MultiInferenceResponse());
  }
  return absl::UnimplementedError("it has no Predict, Classify, Regress or MultiInference request");
}

absl::Status ReplayFile(ServedModel& model, const std::string& path, const RunOptions& options) {
  ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  std::string_view rest = contents;
  for (int number = 0; !rest.empty(); ++number) {
    const std::optional<std::string_view> record = TakeRecord(rest);
    RETURN_IF_ERROR(WithContext(record ? Replay(model, *record, options)
                                       : absl::DataLossError("it is truncated or damaged"),
                                absl::StrCat(path, ", record ", number)));
  }
  return absl::OkStatus();
}

// The first axis has `rows` if its size is open, and any other open one has 1.
absl::Status RunOnZeros(ServedModel& model, const ServedSignature& signature, int64_t rows,
                        const RunOptions& options) {
  NamedTensors inputs;
  for (const auto& [key, input] : signature.inputs) {
    if (input.fallback.valid()) continue;
    if (!input.shape.has_rank()) return Invalid("an input has no rank");
    Dims dims = input.shape.Sizes();
    if (!dims.empty() && dims[0] < 0) dims[0] = rows;
    std::ranges::replace(dims, -1, 1);
    ASSIGN_OR_RETURN(const Tensor zeros, Tensor::Allocate(input.dtype, dims));
    if (input.dtype != DType::kString) std::memset(zeros.raw(), 0, zeros.byte_size());
    inputs[key] = zeros;
  }
  return model.Run(signature, std::move(inputs), {}, options).status();
}

// From the fourth size of batch on, a cluster's code serves all sizes.
std::vector<int64_t> SizesToWarm(const ModelOptions& options) {
  if (!options.batching) return {1};
  if (!options.batching->allowed_sizes.empty()) return options.batching->allowed_sizes;
  return {1, 2, 3, 4};
}

}  // namespace

absl::Status WarmUp(ServedModel& model, const std::string& folder, const ModelOptions& options,
                    const std::function<bool()>& is_cancelled) {
  const std::string path = folder + "/assets.extra/tf_serving_warmup_requests";
  std::error_code ignored;
  const bool has_requests = std::filesystem::exists(path, ignored);
  Watchdog watchdog(absl::Now() + (has_requests ? kTimeForRequests : kTimeForZeros), is_cancelled);
  const RunOptions run = {.wait_for_compilation = true,
                          .interruption = [&] { return watchdog.Check(); }};
  if (has_requests) return ReplayFile(model, path, run);
  for (const auto& [name, signature] : model.signatures()) {
    if (!model.IsRepeatable(signature)) continue;
    for (const int64_t rows : SizesToWarm(options)) {
      if (!RunOnZeros(model, signature, rows, run).ok()) break;
    }
  }
  return absl::OkStatus();
}

}  // namespace graphopt
