// The calls that run a model, whichever protocol brings them. Each takes what it needs out of its
// request, and sets the signature's name in the response's spec.

#ifndef SERVER_SERVING_INFERENCE_H_
#define SERVER_SERVING_INFERENCE_H_

#include "absl/status/statusor.h"
#include "proto/serving.pb.h"
#include "server/serving/served_model.h"

namespace graphopt {

namespace serving = tensorflow::serving;

absl::Status Infer(ServedModel& model, serving::PredictRequest& request, const RunOptions& options,
                   serving::PredictResponse& response);
absl::Status Infer(ServedModel& model, serving::ClassificationRequest& request,
                   const RunOptions& options, serving::ClassificationResponse& response);
absl::Status Infer(ServedModel& model, serving::RegressionRequest& request,
                   const RunOptions& options, serving::RegressionResponse& response);
absl::Status Infer(ServedModel& model, serving::MultiInferenceRequest& request,
                   const RunOptions& options, serving::MultiInferenceResponse& response);

serving::SignatureDefMap SignaturesOf(const ServedModel& model);

}  // namespace graphopt

#endif  // SERVER_SERVING_INFERENCE_H_
