#include "executor/routing_steps.h"

#include "executor/frames.h"
#include "executor/recording.h"
#include "executor/region.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

using Route = absl::Status (*)(const Node&, StepInputs, std::span<Tensor>);

absl::Status Forward(const Node& /*node*/, StepInputs inputs, std::span<Tensor> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = *inputs[i];
  return absl::OkStatus();
}

absl::Status GiveConstant(const Node& node, StepInputs /*inputs*/, std::span<Tensor> outputs) {
  outputs[0] = *ConstantOf(node);
  return absl::OkStatus();
}

// A false predicate picks output 0. An index out of range picks the last.
absl::Status Switch(const Node& /*node*/, StepInputs inputs, std::span<Tensor> outputs) {
  const Tensor& choice = *inputs[1];
  if (choice.rank() != 0) return Invalid("its second input must be a scalar, but is ", choice);
  if (outputs.empty()) return absl::OkStatus();
  const int port = choice.dtype() == DType::kBool ? *choice.data<bool>() : *choice.data<int32_t>();
  for (Tensor& output : outputs) output.TakeBuffer();
  outputs[port >= 0 && port < std::ssize(outputs) ? port : outputs.size() - 1] = *inputs[0];
  return absl::OkStatus();
}

absl::Status Merge(const Node& node, StepInputs inputs, std::span<Tensor> outputs) {
  const auto live = std::ranges::find_if(inputs, &Tensor::valid);
  outputs[0] = **live;
  auto reads_index = [](Use use) { return use.user->input(use.input).port == 1; };
  if (std::ranges::any_of(node.uses(), reads_index)) {
    outputs[1] = Tensor::Scalar(static_cast<int32_t>(live - inputs.begin()));
  }
  return absl::OkStatus();
}

Route RouteOf(const Node& node) {
  if (node.Is("Const")) return GiveConstant;
  if (IsSwitch(node)) return Switch;
  return IsMerge(node) ? Merge : Forward;
}

class RoutingRunner final : public Step::Runner {
 public:
  explicit RoutingRunner(const Node& node) : node_(node), route_(RouteOf(node)) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    const StepTimer timer(context.trace);
    if (const absl::Status status = route_(node_, inputs, outputs); !status.ok()) {
      return node_.Blame(status);
    }
    if (context.trace != nullptr && route_ != GiveConstant) timer.Record(RecordOf(node_));
    return absl::OkStatus();
  }

 private:
  const Node& node_;
  const Route route_;
};

}  // namespace

bool IsSwitch(const Node& node) {
  return node.Is("Switch") || node.Is("RefSwitch") || node.Is("_SwitchN");
}

bool IsRouting(const OpDef& op) {
  return op.Has(Trait::kIdentity | Trait::kControlFlow) || op.name == "NoOp" ||
         op.name == "RefIdentity";
}

std::unique_ptr<Step> MakeRoutingStep(const Node& node) {
  return StepOf([&node] { return std::make_unique<RoutingRunner>(node); });
}

}  // namespace graphopt
