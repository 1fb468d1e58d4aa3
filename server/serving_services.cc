// tensorflow.serving.PredictionService and ModelService.

#include <algorithm>
#include <functional>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "proto/serving_services.grpc.pb.h"
#include "server/calls.h"
#include "server/services.h"
#include "server/serving/model_calls.h"
#include "server/step_call.h"

namespace graphopt {
namespace {

using grpc::ServerContext;
using Prediction = serving::PredictionService;
using PredictionMethods = Prediction::WithAsyncMethod_Predict<
    Prediction::WithAsyncMethod_Classify<Prediction::WithAsyncMethod_Regress<
        Prediction::WithAsyncMethod_MultiInference<Prediction::Service>>>>;

template <typename Request, typename Response>
absl::Status InferOnNamed(const ModelManager& models, Request& request, const RunOptions& options,
                          Response& response) {
  ASSIGN_OR_RETURN(const auto model,
                   FindModel(models, request.model_spec(), *response.mutable_model_spec()));
  return Infer(*model, request, options, response);
}

// The first task chooses the version.
absl::Status InferOnNamed(const ModelManager& models, serving::MultiInferenceRequest& request,
                          const RunOptions& options, serving::MultiInferenceResponse& response) {
  if (request.tasks().empty()) return Invalid("the request has no tasks");
  serving::ModelSpec used;
  ASSIGN_OR_RETURN(const auto model, FindModel(models, request.tasks(0).model_spec(), used));
  RETURN_IF_ERROR(Infer(*model, request, options, response));
  for (serving::InferenceResult& result : *response.mutable_results()) {
    result.mutable_model_spec()->MergeFrom(used);
  }
  return absl::OkStatus();
}

class PredictionService final : public SteppingService, public PredictionMethods {
 public:
  explicit PredictionService(const ModelManager& models) : models_(models) {}

  grpc::Service& methods() override { return *this; }

  void AwaitSteps(CallLoop& loop) override {
    PredictCall::Await(predict_, loop);
    ClassifyCall::Await(classify_, loop);
    RegressCall::Await(regress_, loop);
    MultiInferenceCall::Await(multi_inference_, loop);
  }

  grpc::Status GetModelMetadata(ServerContext* /*context*/,
                                const serving::GetModelMetadataRequest* request,
                                serving::GetModelMetadataResponse* response) override {
    return Answer("GetModelMetadata", [&] { return Describe(*request, *response); });
  }

 private:
  using PredictCall = StepCall<serving::PredictRequest, serving::PredictResponse>;
  using ClassifyCall = StepCall<serving::ClassificationRequest, serving::ClassificationResponse>;
  using RegressCall = StepCall<serving::RegressionRequest, serving::RegressionResponse>;
  using MultiInferenceCall =
      StepCall<serving::MultiInferenceRequest, serving::MultiInferenceResponse>;

  template <typename Call, typename Requester>
  Call::Method MethodFor(std::string_view name, Requester requester) {
    auto answer = [this, name](const ServerContext& context, auto& request, auto& response) {
      Watchdog watchdog = WatchdogOf(context);
      const RunOptions options = {.interruption = [&] { return watchdog.Check(); }};
      return Answer(name, [&] { return InferOnNamed(models_, request, options, response); });
    };
    return {std::bind_front(requester, this), answer};
  }

  absl::Status Describe(const serving::GetModelMetadataRequest& request,
                        serving::GetModelMetadataResponse& response) const {
    constexpr std::string_view kField = "signature_def";
    const auto& fields = request.metadata_field();
    if (fields.empty() || std::ranges::count(fields, kField) != fields.size()) {
      return Invalid("metadata_field must hold \"", kField, "\" and nothing else");
    }
    ASSIGN_OR_RETURN(const auto model,
                     FindModel(models_, request.model_spec(), *response.mutable_model_spec()));
    const bool fits = (*response.mutable_metadata())[kField].PackFrom(SignaturesOf(*model));
    return fits ? absl::OkStatus() : absl::ResourceExhaustedError("the signatures are too large");
  }

  const ModelManager& models_;
  const PredictCall::Method predict_ =
      MethodFor<PredictCall>("Predict", &PredictionService::RequestPredict);
  const ClassifyCall::Method classify_ =
      MethodFor<ClassifyCall>("Classify", &PredictionService::RequestClassify);
  const RegressCall::Method regress_ =
      MethodFor<RegressCall>("Regress", &PredictionService::RequestRegress);
  const MultiInferenceCall::Method multi_inference_ =
      MethodFor<MultiInferenceCall>("MultiInference", &PredictionService::RequestMultiInference);
};

class ModelService final : public serving::ModelService::Service {
 public:
  explicit ModelService(ModelManager& models) : models_(models) {}

  grpc::Status GetModelStatus(ServerContext* /*context*/,
                              const serving::GetModelStatusRequest* request,
                              serving::GetModelStatusResponse* response) override {
    auto work = [&] { return graphopt::GetModelStatus(models_, request->model_spec(), *response); };
    return Answer("GetModelStatus", work, Admission::kAlways);
  }

  grpc::Status HandleReloadConfigRequest(ServerContext* context,
                                         const serving::ReloadConfigRequest* request,
                                         serving::ReloadConfigResponse* response) override {
    response->mutable_status();
    return Answer("ReloadConfig", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const ModelConfigs configs, ConfigsFromProto(request->config()));
      return models_.Configure(configs, [context] { return context->IsCancelled(); });
    });
  }

 private:
  ModelManager& models_;
};

}  // namespace

std::unique_ptr<SteppingService> MakePredictionService(const ModelManager& models) {
  return std::make_unique<PredictionService>(models);
}

std::unique_ptr<grpc::Service> MakeModelService(ModelManager& models) {
  return std::make_unique<ModelService>(models);
}

}  // namespace graphopt
