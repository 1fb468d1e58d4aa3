#include "executor/device_guards.h"

#include <cstdint>
#include <forward_list>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "executor/function_steps.h"
#include "executor/gpu_forms.h"
#include "executor/routing_steps.h"
#include "executor/transfers.h"
#include "graph/device_name.h"
#include "graph/status_macros.h"
#include "kernels/state/variable.h"

namespace graphopt {
namespace {

using Runner = Step::Runner;

// Or does its step on the host just pass the tensor on, or look at its shape?
bool ReadsElements(const Node& node, int input) {
  if (node.Has(Trait::kShapeOnly) || node.Is("OptionalFromValue")) return false;
  if (node.Has(Trait::kView)) return input > 0;
  if (IsRouting(node.op())) return input > 0 && IsSwitch(node);
  if (RunsFunctions(node.op())) return input == 0 && ChoosesBranch(node.op());
  const bool assigns = node.Is("Assign") || node.Is("AssignVariableOp");
  return !assigns || DeviceNamed(node.device) == kCpu;
}

class HostInputsRunner final : public Runner {
 public:
  HostInputsRunner(const Node& node, std::span<const int> read, std::unique_ptr<Runner> inner)
      : node_(node), read_(read), inner_(std::move(inner)) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    inputs_.assign(inputs.begin(), inputs.end());
    std::forward_list<Tensor> copies;
    for (const int index : read_) {
      if (works_on_variables_ && inputs[index]->dtype() == DType::kResource)
        RETURN_IF_ERROR(BringVariable(index, *inputs[index], context.trace));
      if (RemoteBuffer::Of(*inputs[index]) == nullptr) continue;
      ASSIGN_OR_RETURN(copies.emplace_front(),
                       CopyToHost(*inputs[index], node_.input(index), context.trace));
      inputs_[index] = &copies.front();
    }
    return inner_->Run(inputs_, outputs, context);
  }

 private:
  // The kernel will find the copy beside the value.
  absl::Status BringVariable(int index, const Tensor& handle, Trace* trace) const {
    Variable* const variable = VariableOf(handle).value_or(nullptr);
    if (variable == nullptr) return absl::OkStatus();
    const std::scoped_lock lock(variable->mutex());
    ASSIGN_OR_RETURN(Tensor copy, CopyToHost(variable->held(), node_.input(index), trace));
    variable->stays_on_host() |= is_cpu_only_;
    if (is_cpu_only_) variable->held() = std::move(copy);
    return absl::OkStatus();
  }

  const Node& node_;
  const bool is_cpu_only_ = GpuFormOf(node_) == GpuForm::kNone;
  const bool works_on_variables_ = !PassesTensorsOn(node_);
  const std::span<const int> read_;
  const std::unique_ptr<Runner> inner_;
  std::vector<const Tensor*> inputs_;
};

class VariableRunner final : public Runner {
 public:
  VariableRunner(gpu::Gpu& gpu, Value handle, std::unique_ptr<Runner> inner)
      : gpu_(gpu), handle_(handle), inner_(std::move(inner)) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    RETURN_IF_ERROR(inner_->Run(inputs, outputs, context));
    ASSIGN_OR_RETURN(Variable* const variable, VariableOf(outputs[0]));
    const std::scoped_lock lock(variable->mutex());
    Tensor& value = variable->held();
    if (!value.valid() || !IsReal(value.dtype()) || IsHostIndex(value) || variable->stays_on_host())
      return absl::OkStatus();
    ASSIGN_OR_RETURN(value, CopyToGpu(value, handle_, gpu_, context.trace));
    return absl::OkStatus();
  }

 private:
  gpu::Gpu& gpu_;
  const Value handle_;
  const std::unique_ptr<Runner> inner_;
};

}  // namespace

std::unique_ptr<Step> BringInputsToHost(const Node& node, std::unique_ptr<Step> step) {
  std::vector<int> read;
  for (int input = 0; input < node.num_inputs(); ++input) {
    if (ReadsElements(node, input)) read.push_back(input);
  }
  if (read.empty()) return step;
  return StepOf([&node, read = std::move(read), inner = std::move(step)] {
    return std::make_unique<HostInputsRunner>(node, read, inner->NewRunner());
  });
}

std::unique_ptr<Step> KeepVariableOn(gpu::Gpu& gpu, Node& node, std::unique_ptr<Step> step) {
  return StepOf([&gpu, &node, inner = std::move(step)] {
    return std::make_unique<VariableRunner>(gpu, node.output(), inner->NewRunner());
  });
}

bool IsHostIndex(const Tensor& tensor) {
  constexpr int64_t kMostElements = 64;
  return (IsIndex(tensor.dtype()) || tensor.dtype() == DType::kBool) &&
         tensor.size() <= kMostElements && RemoteBuffer::Of(tensor) == nullptr;
}

}  // namespace graphopt
