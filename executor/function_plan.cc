#include "executor/function_plan.h"

#include "graph/limits.h"
#include "graph/status_macros.h"

namespace graphopt {

absl::StatusOr<Executable> FunctionPlan::MakeExecutable() const {
  ASSIGN_OR_RETURN(FunctionBody body, instantiate_());
  const Boundary boundary = Boundary::Of(body);
  return Executable::Make(std::move(body.graph), boundary, surroundings_, model_);
}

absl::Status FunctionPlan::Run(StepInputs inputs, std::span<Tensor> outputs,
                               const RunContext& caller, Trace* trace) {
  if (caller.call_depth >= limits::call_depth.value) {
    return limits::call_depth.Refuse(absl::StrCat("the call at \"", surroundings_.scope, "\""));
  }
  absl::call_once(planned_, [&] { body_ = MakeExecutable(); });
  if (!body_.ok()) return body_.status();
  std::unique_ptr<Step::Runner> runner = idle_runners_.Take();
  if (runner == nullptr) runner = body_->plan->NewRunner();
  RunContext context{caller.options, caller.buffers, trace, caller.call_depth + 1,
                     caller.transfers};
  absl::Status status = runner->Run(inputs, outputs, context);
  idle_runners_.Give(std::move(runner));
  return status;
}

}  // namespace graphopt
