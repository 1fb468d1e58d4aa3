#include "executor/frame_step.h"

#include "executor/frames.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The iteration's inputs are the loop's and then the carried values. Its outputs are the loop's
// and then the values to carry.
class FrameRunner final : public Step::Runner {
 public:
  FrameRunner(std::vector<bool> is_invariant, size_t num_carried, std::unique_ptr<Runner> iteration)
      : is_invariant_(std::move(is_invariant)),
        carried_(num_carried),
        iteration_(std::move(iteration)) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    inputs_.assign(inputs.begin(), inputs.end());
    for (Tensor& value : carried_) {
      value.TakeBuffer();
      inputs_.push_back(&value);
    }
    for (Tensor& output : outputs) output.TakeBuffer();
    results_.resize(outputs.size() + carried_.size());
    do {
      RETURN_IF_ERROR(iteration_->Run(inputs_, results_, context));
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (!is_invariant_[i]) inputs_[i] = &dead_;
      }
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (results_[i].valid()) outputs[i] = std::move(results_[i]);
      }
      for (size_t i = 0; i < carried_.size(); ++i) {
        context.buffers.Give(carried_[i].TakeBuffer());
        carried_[i] = std::move(results_[outputs.size() + i]);
      }
    } while (std::ranges::any_of(carried_, &Tensor::valid));
    return absl::OkStatus();
  }

 private:
  const std::vector<bool> is_invariant_;
  const Tensor dead_;
  std::vector<Tensor> carried_;
  const std::unique_ptr<Runner> iteration_;
  std::vector<const Tensor*> inputs_;
  std::vector<Tensor> results_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Step>> MakeFrameStep(const Region& loop,
                                                    Plan::StepFactory make_step) {
  std::vector<Value> inputs = loop.inputs;
  std::vector<Value> outputs = loop.outputs;
  std::vector<bool> is_invariant;
  is_invariant.reserve(inputs.size());
  for (const Value input : inputs) is_invariant.push_back(input.node->attrs().Bool("is_constant"));
  for (const Region& region : loop.body) {
    if (region.nodes.empty() || !IsNextIteration(*region.nodes[0])) continue;
    inputs.push_back({region.nodes[0], kCarriedPort});
    outputs.push_back(region.nodes[0]->output());
  }
  const size_t num_carried = inputs.size() - loop.inputs.size();
  ASSIGN_OR_RETURN(auto plan, Plan::Make(inputs, loop.body, outputs, make_step));
  return StepOf([is_invariant, num_carried, iteration = std::move(plan)] {
    return std::make_unique<FrameRunner>(is_invariant, num_carried, iteration->NewRunner());
  });
}

}  // namespace graphopt
