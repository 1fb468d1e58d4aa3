#include "server/rest/routes.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "graph/status_macros.h"
#include "re2/re2.h"
#include "server/calls.h"
#include "server/metrics.h"
#include "server/rest/json_responses.h"
#include "server/serving/model_calls.h"

namespace graphopt {
namespace {

using Body = absl::StatusOr<std::string>;

struct ModelCall {
  const ModelManager& models;
  serving::ModelSpec spec;
  std::string_view body;
  RunOptions options;
};

Body Status(const ModelCall& call) {
  serving::GetModelStatusResponse response;
  RETURN_IF_ERROR(GetModelStatus(call.models, call.spec, response));
  return MessageJson(response);
}

// Not the message of the gRPC call, whose Any would show its type.
Body Metadata(const ModelCall& call) {
  serving::ModelSpec used;
  ASSIGN_OR_RETURN(const auto model, FindModel(call.models, call.spec, used));
  ASSIGN_OR_RETURN(const std::string spec, MessageJson(used));
  ASSIGN_OR_RETURN(const std::string signatures, MessageJson(SignaturesOf(*model)));
  return absl::StrCat("{\"model_spec\": ", spec, ", \"metadata\": {\"signature_def\": ", signatures,
                      "}}\n");
}

Body Predict(const ModelCall& call) {
  serving::ModelSpec used;
  ASSIGN_OR_RETURN(const auto model, FindModel(call.models, call.spec, used));
  ASSIGN_OR_RETURN(JsonPrediction request, ParsePrediction(call.body, [&](std::string_view name) {
                     return model->Find(name);
                   }));
  ASSIGN_OR_RETURN(const NamedTensors outputs,
                   model->Run(*request.signature, std::move(request.inputs), {}, call.options));
  return PredictionJson(outputs, request.layout);
}

template <typename Request, typename Response>
Body OnExamples(const ModelCall& call) {
  Request request;
  Response response;
  ASSIGN_OR_RETURN(const auto model,
                   FindModel(call.models, call.spec, *response.mutable_model_spec()));
  RETURN_IF_ERROR(
      ParseExamples(call.body, *request.mutable_model_spec(), *request.mutable_input()));
  RETURN_IF_ERROR(Infer(*model, request, call.options, response));
  return ResultJson(response.result());
}

struct Verb {
  std::string_view method;
  std::string_view ending;  // Of the path.
  std::string_view name;
  Body (*answer)(const ModelCall&);
  Admission admission = Admission::kLimited;
};

constexpr Verb kVerbs[] = {
    {"GET", "", "RestStatus", Status, Admission::kAlways},
    {"GET", "/metadata", "RestMetadata", Metadata},
    {"POST", ":predict", "RestPredict", Predict},
    {"POST", ":classify", "RestClassify",
     OnExamples<serving::ClassificationRequest, serving::ClassificationResponse>},
    {"POST", ":regress", "RestRegress",
     OnExamples<serving::RegressionRequest, serving::RegressionResponse>},
};

// Null if the request is none of the API's.
const Verb* ParsePath(const HttpRequest& request, serving::ModelSpec& spec) {
  static constexpr LazyRE2 kPath = {
      R"((?i)/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?([/:]\w+)?)"};
  std::optional<int64_t> number;
  std::optional<std::string> label;
  std::string ending;
  if (!RE2::FullMatch(request.path, *kPath, spec.mutable_name(), &number, &label, &ending)) {
    return nullptr;
  }
  if (number) spec.mutable_version()->set_value(*number);
  if (label) spec.set_version_label(*label);
  const Verb* const verb = std::ranges::find(kVerbs, absl::AsciiStrToLower(ending), &Verb::ending);
  return verb != std::end(kVerbs) && verb->method == request.method ? verb : nullptr;
}

HttpResponse AnswerModelCall(const Routes& routes, const HttpRequest& request) {
  serving::ModelSpec spec;
  const Verb* const verb = ParsePath(request, spec);
  HttpResponse response = {200};
  auto work = [&]() -> absl::Status {
    if (verb == nullptr) return Invalid("Malformed request: ", request.method, " ", request.path);
    Watchdog watchdog(absl::Now() + routes.timeout, request.is_abandoned);
    const RunOptions options = {.interruption = [&] { return watchdog.Check(); }};
    ASSIGN_OR_RETURN(response.body,
                     verb->answer({*routes.models, std::move(spec), request.body, options}));
    return absl::OkStatus();
  };
  const absl::Status status = verb != nullptr ? ServeCall(verb->name, work, verb->admission)
                                              : ServeCall("RestMalformed", work);
  return status.ok() ? std::move(response) : ErrorResponse(status);
}

}  // namespace

HttpResponse Routes::Answer(const HttpRequest& request) const {
  constexpr std::string_view kText = "text/plain; version=0.0.4";
  if (request.path == "/metrics" || request.path == "/monitoring/prometheus/metrics") {
    return {200, MetricsPage(), kText};
  }
  if (request.path == "/healthz" || (request.path == "/readyz" && is_ready())) {
    return {200, "ok\n", "text/plain"};
  }
  if (request.path == "/readyz") return ErrorResponse(absl::UnavailableError("not ready"));
  if (models != nullptr && absl::StartsWithIgnoreCase(request.path, "/v1/")) {
    return AnswerModelCall(*this, request);
  }
  return ErrorResponse(absl::NotFoundError("there is nothing at this path"));
}

}  // namespace graphopt
