#include "executor/frames.h"

#include <map>
#include <optional>

#include "executor/region.h"
#include "graph/limits.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

std::string Describe(const Frames::Frame& frame) {
  return frame.depth == 0 ? "no loop" : absl::StrCat("loop \"", frame.name, "\"");
}

class FrameFinder {
 public:
  explicit FrameFinder(const Graph& graph)
      : result_{std::vector<Frames::Frame>(1), std::vector<Frames::Place>(graph.id_limit())} {}

  absl::StatusOr<Frames> Run(std::span<Node* const> order) && {
    for (const Node* node : order) RETURN_IF_ERROR(node->Blame(Place(*node)));
    return std::move(result_);
  }

 private:
  absl::Status Inherit(const Node& input, std::optional<int>& frame, bool& conditional) const {
    const Frames::Place& place = result_[input];
    conditional |= place.conditional;
    if (!place.conditional && ConstantOf(input) != nullptr) return absl::OkStatus();
    if (frame && *frame != place.result_frame) {
      return Invalid("one of its inputs is in ", Describe(result_.frames[*frame]), ", but \"",
                     input.name(), "\" is in ", Describe(result_.frames[place.result_frame]));
    }
    frame = place.result_frame;
    return absl::OkStatus();
  }

  absl::Status Place(const Node& node) {
    std::optional<int> frame;
    bool conditional = node.Has(Trait::kControlFlow);
    for (const Value input : node.inputs()) {
      if (IsBackEdge(input.node->op().name, node.op().name)) continue;
      RETURN_IF_ERROR(Inherit(*input.node, frame, conditional));
    }
    for (const Node* input : node.control_inputs()) {
      RETURN_IF_ERROR(Inherit(*input, frame, conditional));
    }
    Frames::Place& place = result_.places[node.id()];
    place.frame = place.result_frame = frame.value_or(Frames::kRoot);
    place.conditional = conditional;
    const bool in_loop = place.frame != Frames::kRoot;
    if (!in_loop && (IsExit(node) || IsNextIteration(node))) return Invalid("it is in no loop");
    if (in_loop && node.Has(Trait::kOutput)) {
      return Invalid("\"", node.input(0).name(), "\" is inside ",
                     Describe(result_.frames[place.frame]), ", so it cannot be fetched");
    }
    if (IsExit(node)) place.result_frame = result_.frames[place.frame].parent;
    if (IsEnter(node)) {
      ASSIGN_OR_RETURN(place.result_frame, Child(place.frame, node.attrs().String("frame_name")));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int> Child(int parent, const std::string& name) {
    const int depth = result_.frames[parent].depth + 1;
    if (depth > limits::loop_depth.value) {
      return limits::loop_depth.Refuse(absl::StrCat("loop \"", name, "\""));
    }
    const auto [child, is_new] = children_.emplace(std::pair(parent, name), result_.frames.size());
    if (is_new) result_.frames.push_back({name, parent, depth});
    return child->second;
  }

  Frames result_;
  std::map<std::pair<int, std::string>, int> children_;
};

}  // namespace

bool IsEnter(const Node& node) { return node.Is("Enter") || node.Is("RefEnter"); }
bool IsExit(const Node& node) { return node.Is("Exit") || node.Is("RefExit"); }
bool IsMerge(const Node& node) { return node.Is("Merge") || node.Is("RefMerge"); }
bool IsNextIteration(const Node& node) {
  return node.Is("NextIteration") || node.Is("RefNextIteration");
}

absl::StatusOr<Frames> Frames::Of(const Graph& graph, std::span<Node* const> order) {
  return FrameFinder(graph).Run(order);
}

}  // namespace graphopt
