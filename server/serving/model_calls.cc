#include "server/serving/model_calls.h"

#include <string>
#include <string_view>
#include <utility>

#include "graph/status_macros.h"
#include "server/errors.h"

namespace graphopt {
namespace {

VersionChoice ChoiceOf(const serving::ModelSpec& spec) {
  if (spec.has_version()) return {spec.name(), spec.version().value()};
  if (spec.has_version_label()) return {spec.name(), std::string_view(spec.version_label())};
  return {spec.name()};
}

serving::ModelVersionStatus::State StateToProto(VersionStatus::State state) {
  if (state == VersionStatus::State::kLoading) return serving::ModelVersionStatus::LOADING;
  return state == VersionStatus::State::kAvailable ? serving::ModelVersionStatus::AVAILABLE
                                                   : serving::ModelVersionStatus::END;
}

}  // namespace

absl::StatusOr<std::shared_ptr<ServedModel>> FindModel(const ModelManager& models,
                                                       const serving::ModelSpec& asked,
                                                       serving::ModelSpec& used) {
  ASSIGN_OR_RETURN(ServedVersion version, models.Find(ChoiceOf(asked)));
  used.set_name(asked.name());
  used.mutable_version()->set_value(version.number);
  return std::move(version.model);
}

absl::Status GetModelStatus(const ModelManager& models, const serving::ModelSpec& asked,
                            serving::GetModelStatusResponse& response) {
  ASSIGN_OR_RETURN(const VersionStatuses statuses, models.StatusOf(ChoiceOf(asked)));
  for (const auto& [number, status] : statuses) {
    serving::ModelVersionStatus& proto = *response.add_model_version_status();
    proto.set_version(number);
    proto.set_state(StateToProto(status.state));
    StatusToProto(status.error, *proto.mutable_status());
  }
  return absl::OkStatus();
}

void StatusToProto(const absl::Status& status, serving::StatusProto& proto) {
  proto.set_error_code(static_cast<tensorflow::error::Code>(status.code()));
  proto.set_error_message(AsUtf8(std::string(status.message())));
}

}  // namespace graphopt
