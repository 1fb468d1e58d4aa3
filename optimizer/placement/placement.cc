#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/status_macros.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

// How a wish such as "/job:worker/device:GPU:1" compares with our CPU, from best to worst.
enum class Fit : uint8_t { kFits, kOtherDevice, kOtherTask, kMalformed };

Fit FitOfIndex(std::string_view text, Fit if_other) {
  uint32_t index = 0;
  if (text == "*") return Fit::kFits;
  if (!absl::SimpleAtoi(text, &index)) return Fit::kMalformed;
  return index == 0 ? Fit::kFits : if_other;
}

Fit FitOfPart(std::string_view part) {
  if (absl::ConsumePrefix(&part, "job:")) {
    return part == "localhost" || part == "*" ? Fit::kFits : Fit::kOtherTask;
  }
  if (absl::ConsumePrefix(&part, "replica:") || absl::ConsumePrefix(&part, "task:")) {
    return FitOfIndex(part, Fit::kOtherTask);
  }
  const bool spelt_out = absl::ConsumePrefix(&part, "device:");
  const size_t colon = part.find(':');
  const std::string_view type = part.substr(0, colon);
  const bool is_cpu = absl::EqualsIgnoreCase(type, "cpu");
  if (type.empty() || (!spelt_out && !is_cpu && !absl::EqualsIgnoreCase(type, "gpu"))) {
    return Fit::kMalformed;
  }
  const Fit of_type = is_cpu || type == "*" ? Fit::kFits : Fit::kOtherDevice;
  if (colon == std::string_view::npos) return of_type;
  return std::max(of_type, FitOfIndex(part.substr(colon + 1), Fit::kOtherDevice));
}

}  // namespace

absl::Status CheckDevice(std::string_view device, Placement placement) {
  if (placement == Placement::kKeep) return absl::OkStatus();
  Fit fit = Fit::kFits;
  for (const std::string_view part : absl::StrSplit(device, '/', absl::SkipEmpty())) {
    fit = std::max(fit, FitOfPart(part));
  }
  if (fit == Fit::kFits || (fit == Fit::kOtherDevice && placement == Placement::kSoft)) {
    return absl::OkStatus();
  }
  if (fit == Fit::kMalformed) return Invalid("\"", device, "\" is not the name of a device");
  return Invalid("there is no device \"", device, "\", only ", kCpuDevice,
                 fit == Fit::kOtherDevice ? "; allow_soft_placement would use that" : "");
}

namespace {

absl::Status Place(const PassContext& context) {
  for (Node* node : context.editor.graph().nodes()) {
    RETURN_IF_ERROR(node->Blame(CheckDevice(node->device, context.options.placement)));
    node->device = kCpuDevice;
  }
  return absl::OkStatus();
}

}  // namespace

Pass PlacementPass() {
  return {.name = "placement", .run = Place, .is_asked_for = [](const OptimizerOptions& options) {
            return options.placement != Placement::kKeep;
          }};
}

}  // namespace graphopt
