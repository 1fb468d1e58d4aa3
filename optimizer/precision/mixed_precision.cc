// Variables, and the regularizers on them, follow no product, so they stay in float32.

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "graph/status_macros.h"
#include "optimizer/engine/node_properties.h"
#include "optimizer/engine/values.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

constexpr double kLargestHalf = 65504;

bool IsFloat(Value value) { return value.dtype() == DType::kFloat; }

bool GainsFromNarrowing(const Node& node) {
  return node.Has(Trait::kProduct | Trait::kConvolution) || node.Is("Einsum") ||
         node.op().name.find("Backprop") != std::string::npos;
}

// Ops that neither amplify an error much nor sum many terms.
bool BearsNarrowing(const Node& node) {
  if (node.Has(Trait::kNeedsFloat)) return false;
  static const absl::NoDestructor<OpSet> kOthers(
      OpSet{"BiasAdd", "Mul", "Sub", "Maximum", "Minimum", "LeakyRelu", "Tanh", "Sigmoid", "Elu",
            "MaxPool", "AvgPool", "ConcatV2", "Pack", "Pad", "ReluGrad", "Relu6Grad"});
  return node.Has(Trait::kRearranges | Trait::kSum | Trait::kIdempotent) ||
         kOthers->Contains(node.op());
}

bool FitsIn(DType dtype, const Tensor& constant) {
  for (int64_t i = 0; dtype == DType::kHalf && i < constant.size(); ++i) {
    if (std::abs(constant.DoubleAt(i)) > kLargestHalf) return false;
  }
  return true;
}

bool CanNarrow(const Node& node, DType dtype) {
  if (node.num_outputs() != 1 || node.type().dtype != DType::kFloat || !IsTransparent(node)) {
    return false;
  }
  return node.attrs().Type("T") == DType::kFloat &&
         std::ranges::none_of(node.inputs(), [&](Value input) {
           return IsFloat(input) && input.constant() != nullptr &&
                  !FitsIn(dtype, *input.constant());
         });
}

// The products and convolutions, and what bears narrowing on a path from one to another.
std::vector<Node*> ChooseNodes(const PassContext& context, std::vector<Node*> order) {
  const DType dtype = context.options.mixed_precision;
  std::vector<bool> chosen(context.editor.graph().id_limit());
  for (const Node* node : order) {
    const bool follows =
        std::ranges::any_of(node->inputs(), [&](Value input) { return chosen[input.node->id()]; });
    chosen[node->id()] = (GainsFromNarrowing(*node) || (follows && BearsNarrowing(*node))) &&
                         CanNarrow(*node, dtype);
  }
  for (const Node* node : std::views::reverse(order)) {
    if (!chosen[node->id()] || GainsFromNarrowing(*node)) continue;
    chosen[node->id()] =
        std::ranges::any_of(node->uses(), [&](Use use) { return chosen[use.user->id()]; });
  }
  std::erase_if(order, [&](const Node* node) { return !chosen[node->id()]; });
  return order;
}

// The casts between two narrowed ops cancel later.
Outcome UseNarrowFloats(const Match& m, Patch& patch) {
  const Node& node = m.root();
  std::vector<Value> inputs(node.inputs().begin(), node.inputs().end());
  for (Value& input : inputs) {
    if (!IsFloat(input)) continue;
    input =
        patch.Emit("Cast", {input}, {{"DstT", patch.context().options.mixed_precision}}, "input");
  }
  const Value narrow = patch.EmitLike(node, inputs);
  return patch.Emit("Cast", {narrow}, {{"DstT", DType::kFloat}}, "float");
}

Rule NarrowingRule() {
  return {"UseNarrowFloats", Numerics::kOptIn,
          "Products, convolutions and the harmless ops between them compute in 16 bits.",
          Op(OpSet()), UseNarrowFloats};
}

absl::Status Narrow(const PassContext& context) {
  ASSIGN_OR_RETURN(std::vector<Node*> order, context.editor.Survey());
  for (Node* node : ChooseNodes(context, std::move(order))) {
    RETURN_IF_ERROR(ApplyRule(context, context.pass.rules.front(), *node).status());
  }
  return absl::OkStatus();
}

}  // namespace

Pass MixedPrecisionPass() {
  return {
      "mixed_precision",
      PassLabel::kPrecision,
      {NarrowingRule()},
      Narrow,
      [](const OptimizerOptions& options) { return options.mixed_precision != DType::kUnknown; }};
}

}  // namespace graphopt
