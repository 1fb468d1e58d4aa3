// The calls that ask about models, whichever protocol brings them.

#ifndef SERVER_SERVING_MODEL_CALLS_H_
#define SERVER_SERVING_MODEL_CALLS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/serving/inference.h"
#include "server/serving/model_manager.h"

namespace graphopt {

// Finds the version that `asked` means, and sets its name and number in `used`.
absl::StatusOr<std::shared_ptr<ServedModel>> FindModel(const ModelManager& models,
                                                       const serving::ModelSpec& asked,
                                                       serving::ModelSpec& used);

absl::Status GetModelStatus(const ModelManager& models, const serving::ModelSpec& asked,
                            serving::GetModelStatusResponse& response);

void StatusToProto(const absl::Status& status, serving::StatusProto& proto);

}  // namespace graphopt

#endif  // SERVER_SERVING_MODEL_CALLS_H_
