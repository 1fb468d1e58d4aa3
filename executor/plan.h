#ifndef EXECUTOR_PLAN_H_
#define EXECUTOR_PLAN_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "executor/region.h"
#include "executor/step.h"

namespace graphopt {

// Steps in order, over numbered slots. Each slot is emptied after its last use, so that its buffer
// serves a later step. A plan is a step itself, which is how clusters, calls and loops
// nest. A dead value is an empty slot.
class Plan final : public Step {
 public:
  using StepFactory = absl::FunctionRef<absl::StatusOr<std::unique_ptr<Step>>(const Region&)>;

  // One step for each region. Their graph must outlive the plan.
  static absl::StatusOr<std::unique_ptr<Plan>> Make(std::span<const Value> inputs,
                                                    std::span<const Region> regions,
                                                    std::span<const Value> outputs,
                                                    StepFactory make_step);

  std::unique_ptr<Runner> NewRunner() const override;

 private:
  class Frame;

  struct PlannedStep {
    std::unique_ptr<Step> step;
    std::vector<int> inputs;
    int first_output = 0;  // Its outputs have consecutive slots.
    int num_outputs = 0;
    std::vector<int> last_uses;
  };

  void PlanLastUses();

  std::vector<Tensor> initial_slots_;  // Constants, and no tensor elsewhere. Inputs come first.
  std::vector<PlannedStep> steps_;
  std::vector<int> outputs_;
};

}  // namespace graphopt

#endif  // EXECUTOR_PLAN_H_
