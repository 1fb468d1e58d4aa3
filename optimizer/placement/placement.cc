#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "graph/device_name.h"
#include "graph/disjoint_sets.h"
#include "graph/status_macros.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

// The device for a wish, or nothing if the node may go anywhere.
absl::StatusOr<std::optional<int>> Grant(std::string_view text, Placement placement,
                                         const Gpus& gpus) {
  ASSIGN_OR_RETURN(const DeviceWish wish, DeviceWish::Parse(text));
  if (wish.is_open() && !wish.other_task) return std::nullopt;
  if (wish.Admits(gpus.usual_device)) return gpus.usual_device;
  std::string names;
  for (int device = kCpu; device < gpus.count; ++device) {
    if (wish.Admits(device)) return device;
    absl::StrAppend(&names, device == kCpu ? "" : ", ", DeviceName(device));
  }
  if (wish.other_task || placement == Placement::kStrict) {
    return Invalid("there is no device \"", text, "\", only ", names,
                   wish.other_task ? "" : "; allow_soft_placement would use that");
  }
  return wish.type == DeviceWish::Type::kCpu ? std::optional(kCpu) : std::nullopt;
}

// The inputs by which a node works on a variable or passes it on. A call or a loop only lends its
// arguments to other nodes, which may be on several devices.
std::vector<Value> HandlesOf(const Node& node) {
  std::vector<Value> handles;
  int index = 0;
  for (const ArgDef& arg : node.op().inputs) {
    for (int64_t count = arg.Count(node.attrs()); count > 0; --count, ++index) {
      const bool passes_on = node.Has(Trait::kIdentity | Trait::kControlFlow) &&
                             node.input(index).dtype() == DType::kResource;
      const bool works_on = !node.Has(Trait::kCall) && (arg.is_ref || arg.type == DType::kResource);
      if (passes_on || works_on) handles.push_back(node.input(index));
    }
  }
  return handles;
}

// Nodes go together if they share a variable, or one's `_class` names the other.
DisjointSets ColocationGroups(const Graph& graph) {
  DisjointSets groups(graph.id_limit());
  for (const Node* node : graph.nodes()) {
    for (const Value handle : HandlesOf(*node)) groups.Unite(node->id(), handle.node->id());
    for (std::string_view name : node->attrs().List("_class").strings) {
      const Node* const other = absl::ConsumePrefix(&name, "loc:@") ? graph.Find(name) : nullptr;
      if (other != nullptr) groups.Unite(node->id(), other->id());
    }
  }
  return groups;
}

// A node without a wish follows the first wish in its group. A variable that some op can use only
// on the CPU stays there, as it would otherwise be copied to and fro.
absl::Status Place(const PassContext& context) {
  const Graph& graph = context.editor.graph();
  const Gpus& gpus = context.options.gpus;
  DisjointSets groups = gpus.count > 0 ? ColocationGroups(graph) : DisjointSets(graph.id_limit());
  std::vector<std::optional<int>> own(graph.id_limit());
  std::vector<std::optional<int>> of_group(graph.id_limit());
  for (const Node* node : graph.nodes()) {
    const absl::StatusOr<std::optional<int>> granted =
        Grant(node->device, context.options.placement, gpus);
    RETURN_IF_ERROR(node->Blame(granted.status()));
    own[node->id()] = *granted;
    std::optional<int>& shared = of_group[groups.Find(node->id())];
    if (!shared) shared = *granted;
    if (gpus.count > 0 && !HandlesOf(*node).empty() && gpus.form_of(*node) == GpuForm::kNone)
      shared = kCpu;
  }
  std::vector<std::string> names;
  for (int device = kCpu; device < gpus.count; ++device) names.push_back(DeviceName(device));
  for (Node* node : graph.nodes()) {
    node->device = names[own[node->id()].value_or(
                             of_group[groups.Find(node->id())].value_or(gpus.usual_device)) -
                         kCpu];
  }
  return absl::OkStatus();
}

absl::Status FallBackToCpu(const PassContext& context) {
  for (Node* node : context.editor.graph().nodes()) {
    if (context.options.gpus.form_of(*node) == GpuForm::kNone) node->device = kCpuDevice;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckDevice(std::string_view device, Placement placement, int gpus) {
  return placement == Placement::kKeep ? absl::OkStatus()
                                       : Grant(device, placement, {.count = gpus}).status();
}

Pass PlacementPass() {
  return {.name = "placement", .run = Place, .is_asked_for = [](const OptimizerOptions& options) {
            return options.placement != Placement::kKeep;
          }};
}

Pass CpuFallbackPass() {
  return {.name = "cpu_fallback",
          .run = FallBackToCpu,
          .is_asked_for = [](const OptimizerOptions& options) {
            return options.placement != Placement::kKeep && options.gpus.count > 0;
          }};
}

}  // namespace graphopt
