#include "tools/cli/serving_flags.h"

#include <cstdint>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "tools/cli/session_flags.h"

namespace graphopt {
namespace {

constexpr Flag kModelName = {"model_name", "NAME",
                             "What requests call the model. The default is default."};
constexpr Flag kModelBasePath = {"model_base_path", "FOLDER",
                                 "Serve the SavedModel with the highest number in this folder."};
constexpr Flag kModelConfigFile = {
    "model_config_file", "FILE",
    "Serve the models of this text ModelServerConfig, and ignore the two flags above."};
constexpr Flag kPort = {
    "port", "PORT",
    "Serve only models, on all interfaces. With models and no --listen, the default is 8500."};
constexpr Flag kRestApiPort = {
    "rest_api_port", "PORT",
    "Serve HTTP there, on the host that gRPC has. 0, the default, is no HTTP."};
constexpr Flag kRestApiTimeout = {"rest_api_timeout_in_ms", "MS",
                                  "The deadline of a REST request. The default is 30000."};
constexpr Flag kEnableBatching = {"enable_batching", "[BOOL]",
                                  "Join concurrent requests along their first axis."};
constexpr Flag kBatchingFile = {"batching_parameters_file", "FILE",
                                "Text BatchingParameters, for --enable_batching."};
constexpr Flag kVersionPoll = {"file_system_poll_wait_seconds", "SECONDS",
                               "How often to look for versions. The default is 1, and 0 is never."};
constexpr Flag kConfigPoll = {"model_config_file_poll_wait_seconds", "SECONDS",
                              "How often to read the config file again. The default, 0, is never."};
constexpr Flag kTags = {"saved_model_tags", "TAG,...",
                        "Which meta graph to take. The default is the only one, or serve."};
constexpr Flag kWarmUp = {"enable_model_warmup", "[BOOL]",
                          "Compile a version before it takes traffic. The default is true."};
constexpr Flag kDanglingLabels = {"allow_version_labels_for_unavailable_models", "[BOOL]",
                                  "Let a label name a version that is not served yet."};

constexpr int kDefaultPort = 8500;

absl::StatusOr<bool> IsOn(const Arguments& arguments, const Flag& flag, bool otherwise = false) {
  if (!arguments.Has(flag)) return otherwise;
  const std::string text = arguments.Last(flag);
  bool is_on = true;
  if (text.empty() || absl::SimpleAtob(text, &is_on)) return is_on;
  return UsageError(absl::StrCat("--", flag.name, " takes true or false, not \"", text, "\""));
}

absl::StatusOr<absl::Duration> PeriodOf(const Arguments& arguments, const Flag& flag,
                                        absl::Duration otherwise) {
  return arguments.Last(flag) == "-1" ? absl::ZeroDuration() : arguments.Seconds(flag, otherwise);
}

absl::StatusOr<ServingOptions> ServingOptionsFrom(const Arguments& arguments,
                                                  const SessionOptions& session) {
  ServingOptions serving = {.config_file = arguments.Last(kModelConfigFile),
                            .model = {.session = session, .tags = NamesIn(arguments, kTags)}};
  serving.models[arguments.Last(kModelName, "default")].base_path = arguments.Last(kModelBasePath);
  ASSIGN_OR_RETURN(const bool batches, IsOn(arguments, kEnableBatching));
  if (batches) {
    ASSIGN_OR_RETURN(serving.model.batching, ReadBatchingFile(arguments.Last(kBatchingFile)));
  } else if (arguments.Has(kBatchingFile) && !arguments.Has(kEnableBatching)) {
    return UsageError("--batching_parameters_file needs --enable_batching");
  }
  ASSIGN_OR_RETURN(serving.model.warms_up, IsOn(arguments, kWarmUp, /*otherwise=*/true));
  ASSIGN_OR_RETURN(serving.allows_dangling_labels, IsOn(arguments, kDanglingLabels));
  ASSIGN_OR_RETURN(serving.version_poll, PeriodOf(arguments, kVersionPoll, serving.version_poll));
  ASSIGN_OR_RETURN(serving.config_poll, PeriodOf(arguments, kConfigPoll, serving.config_poll));
  return serving;
}

}  // namespace

std::vector<Flag> ServingFlags() {
  std::vector<Flag> flags = {
      kModelName,      kModelBasePath,  kModelConfigFile, kPort,        kRestApiPort,
      kRestApiTimeout, kEnableBatching, kBatchingFile,    kVersionPoll, kConfigPoll,
      kTags,           kWarmUp,         kDanglingLabels};
  for (Flag& flag : flags) flag.may_be_blank = true;  // Templates of command lines leave them so.
  return flags;
}

absl::Status ApplyServingFlags(const Arguments& arguments, bool has_listen,
                               ServerOptions& options) {
  if (!arguments.Has(kModelBasePath) && !arguments.Has(kModelConfigFile)) {
    for (const Flag& flag : ServingFlags()) {
      if (!arguments.Has(flag)) continue;
      return UsageError(
          absl::StrCat("--", flag.name, " needs --model_base_path or --model_config_file"));
    }
    return absl::OkStatus();
  }
  if (has_listen && arguments.Has(kPort)) return UsageError("--port cannot go with --listen");
  ASSIGN_OR_RETURN(options.serving, ServingOptionsFrom(arguments, options.session));
  if (!has_listen) {
    // Who moves from TensorFlow Serving must not find that the port now runs anyone's graphs.
    options.takes_graphs = false;
    ASSIGN_OR_RETURN(const int64_t port, arguments.Integer(kPort, kDefaultPort, 0, UINT16_MAX));
    options.listen = absl::StrCat("0.0.0.0:", port);
  }
  ASSIGN_OR_RETURN(const int64_t rest_port, arguments.Integer(kRestApiPort, 0, 0, UINT16_MAX));
  if (rest_port != 0) {
    if (!options.http_listen.empty())
      return UsageError("--rest_api_port cannot go with --http-listen");
    options.http_listen =
        absl::StrCat(options.listen.substr(0, options.listen.rfind(':')), ":", rest_port);
  }
  ASSIGN_OR_RETURN(
      const int64_t timeout,
      arguments.Integer(kRestApiTimeout, absl::ToInt64Milliseconds(options.http_timeout), 0,
                        INT32_MAX));
  options.http_timeout = timeout == 0 ? absl::InfiniteDuration() : absl::Milliseconds(timeout);
  return absl::OkStatus();
}

}  // namespace graphopt
