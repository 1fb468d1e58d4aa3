#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

constexpr std::string_view kStripDevice = "StripDevice";

Outcome StripDebugOp(const Match& m, Patch& patch) {
  const Node& node = m.root();
  if (!patch.context().options.strip_debug) return kNoMatch;
  if (node.fed()) return Decline{"it is fed"};
  for (const Value input : node.inputs()) patch.Forget(input);
  return node.num_outputs() == 0 ? patch.Emit("NoOp", {}) : patch.Emit("Identity", {node.input(0)});
}

absl::Status Strip(const PassContext& context) {
  Graph& graph = context.editor.graph();
  for (Node* node : graph.nodes()) {
    const bool is_placed = !node->device.empty() || node->attrs().Find("_class") != nullptr;
    if (!context.options.strip_devices || !is_placed || !context.Allows(kStripDevice)) continue;
    node->device.clear();
    graph.EraseAttr(node, "_class");
    context.Log(kStripDevice, context.EventAt(kStripDevice, *node));
  }
  return ApplyRules(context);
}

}  // namespace

Pass StripPass() {
  using enum Numerics;
  Rules rules = {
      {"StripDebugOp", kOptIn, "Assert, CheckNumerics and Print go, with what only they needed.",
       AnyNode(Trait::kDebug), StripDebugOp},
      {kStripDevice, kOptIn, "Devices and wishes for colocation go."},
  };
  return {
      "strip", PassLabel::kDependency, std::move(rules), Strip,
      [](const OptimizerOptions& options) { return options.strip_debug || options.strip_devices; }};
}

}  // namespace graphopt
