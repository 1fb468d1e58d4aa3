#include "executor/step_maker.h"

#include "absl/strings/str_cat.h"
#include "executor/cluster_step.h"
#include "executor/device_guards.h"
#include "executor/frame_step.h"
#include "executor/function_steps.h"
#include "executor/gpu/random_kernel.h"
#include "executor/gpu_forms.h"
#include "executor/gpu_random_step.h"
#include "executor/gpu_step.h"
#include "executor/guards.h"
#include "executor/op_step.h"
#include "executor/tensor_op_step.h"
#include "graph/status_macros.h"

namespace graphopt {

absl::StatusOr<std::unique_ptr<Step>> StepMaker::operator()(const Region& region) const {
  if (!region.cluster.empty()) return MakeClusterStep(graph_, region, *this, model_);
  if (!region.body.empty()) return MakeFrameStep(region, *this);
  Node* const node = region.nodes[0];
  ASSIGN_OR_RETURN(std::unique_ptr<Step> step, OnHost(*node));
  if (model_.has_gpus()) step = OnItsDevice(node, std::move(step));
  step = ReadReferences(*node, std::move(step));
  return region.conditional ? SkipWhenDead(*node, std::move(step)) : std::move(step);
}

std::string StepMaker::UniqueName(const Node& node) const {
  return absl::StrCat(scope_, node.name());
}

absl::StatusOr<std::unique_ptr<Step>> StepMaker::OnHost(const Node& node) const {
  if (RunsFunctions(node.op()))
    return MakeFunctionStep({node, graph_, UniqueName(node), clustering_, model_});
  if (FindTensorKernel(node) != nullptr) return MakeTensorOpStep(node, UniqueName(node), model_);
  return MakeOpStep(node, model_.runtime());
}

std::unique_ptr<Step> StepMaker::OnItsDevice(Node* node, std::unique_ptr<Step> on_host) const {
  const int device = DeviceNamed(node->device);
  if (device != kCpu && DrawsOnGpu(*node)) {
    return BringInputsToHost(
        *node, MakeGpuRandomStep(*node, UniqueName(*node), std::move(on_host), model_));
  }
  std::unique_ptr<Step> step = BringInputsToHost(*node, std::move(on_host));
  if (device == kCpu) return step;
  if (node->Has(Trait::kVariable))
    return KeepVariableOn(model_.OnGpu(device).gpu(), *node, std::move(step));
  return IsGpuProgram(*node) ? MakeGpuStep(graph_, Region::Of(node), std::move(step), model_)
                             : std::move(step);
}

}  // namespace graphopt
