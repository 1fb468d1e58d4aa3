#include "executor/plan.h"

#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "graph/status_macros.h"

namespace graphopt {

// The slots and runners of one run at a time.
class Plan::Frame final : public Step::Runner {
 public:
  explicit Frame(const Plan& plan) : plan_(plan), slots_(plan.initial_slots_) {
    for (const PlannedStep& step : plan.steps_) {
      BoundStep& bound = steps_.emplace_back(step.step->NewRunner());
      for (const int slot : step.inputs) bound.inputs.push_back(&slots_[slot]);
    }
  }

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    for (size_t i = 0; i < inputs.size(); ++i) slots_[i] = *inputs[i];
    absl::Status status = RunSteps(context);
    if (!status.ok()) {
      std::ranges::copy(plan_.initial_slots_, slots_.begin());
      return status;
    }
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = slots_[plan_.outputs_[i]];
    for (size_t i = 0; i < inputs.size(); ++i) slots_[i].TakeBuffer();
    for (const int slot : plan_.outputs_) {
      if (!plan_.initial_slots_[slot].valid()) slots_[slot].TakeBuffer();
    }
    return status;
  }

 private:
  struct BoundStep {
    std::unique_ptr<Runner> runner;
    std::vector<const Tensor*> inputs;
  };

  absl::Status RunSteps(RunContext& context) {
    for (size_t index = 0; index < steps_.size(); ++index) {
      if (context.options.interruption) RETURN_IF_ERROR(context.options.interruption());
      const PlannedStep& step = plan_.steps_[index];
      const auto outputs = std::span(slots_).subspan(step.first_output, step.num_outputs);
      RETURN_IF_ERROR(steps_[index].runner->Run(steps_[index].inputs, outputs, context));
      for (const int slot : step.last_uses) context.buffers.Give(slots_[slot].TakeBuffer());
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  std::vector<Tensor> slots_;
  std::vector<BoundStep> steps_;
};

absl::StatusOr<std::unique_ptr<Plan>> Plan::Make(std::span<const Value> inputs,
                                                 std::span<const Region> regions,
                                                 std::span<const Value> outputs,
                                                 StepFactory make_step) {
  auto plan = std::make_unique<Plan>();
  std::vector<Tensor>& slots = plan->initial_slots_;
  absl::flat_hash_map<Value, int> slot_by_value;
  auto define = [&](Value value) {
    slot_by_value[value] = static_cast<int>(slots.size());
    slots.emplace_back();
  };
  auto slot_of = [&](Value value) {
    const auto [entry, is_new] = slot_by_value.emplace(value, slots.size());
    if (is_new) slots.push_back(ConstantOf(*value.node) ? *ConstantOf(*value.node) : Tensor());
    return entry->second;
  };
  for (const Value input : inputs) define(input);
  for (const Region& region : regions) {
    PlannedStep& step = plan->steps_.emplace_back();
    ASSIGN_OR_RETURN(step.step, make_step(region));
    for (const Value input : region.inputs) step.inputs.push_back(slot_of(input));
    step.first_output = static_cast<int>(slots.size());
    step.num_outputs = static_cast<int>(region.outputs.size());
    for (const Value output : region.outputs) define(output);
  }
  for (const Value output : outputs) plan->outputs_.push_back(slot_of(output));
  plan->PlanLastUses();
  return plan;
}

void Plan::PlanLastUses() {
  std::vector<bool> needed_later(initial_slots_.size());
  for (const int slot : outputs_) needed_later[slot] = true;
  for (PlannedStep& step : std::views::reverse(steps_)) {
    auto use = [&](int slot) {
      if (!needed_later[slot] && !initial_slots_[slot].valid()) step.last_uses.push_back(slot);
      needed_later[slot] = true;
    };
    for (int i = 0; i < step.num_outputs; ++i) use(step.first_output + i);
    for (const int slot : step.inputs) use(slot);
  }
}

std::unique_ptr<Step::Runner> Plan::NewRunner() const { return std::make_unique<Frame>(*this); }

}  // namespace graphopt
