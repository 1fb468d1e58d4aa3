#ifndef EXECUTOR_FUNCTION_PLAN_H_
#define EXECUTOR_FUNCTION_PLAN_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/base/call_once.h"
#include "executor/executable.h"
#include "executor/free_list.h"
#include "graph/function.h"

namespace graphopt {

// A function's body, optimized and planned when it first runs, as it may call itself or never run
// at all. Thread-safe.
class FunctionPlan {
 public:
  using Instantiate = std::function<absl::StatusOr<FunctionBody>()>;

  FunctionPlan(Instantiate instantiate, Surroundings surroundings, Model& model)
      : instantiate_(std::move(instantiate)),
        surroundings_(std::move(surroundings)),
        model_(model) {}

  // Records the body's steps in `trace`, if that is not null.
  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, const RunContext& caller,
                   Trace* trace);
  // Only after a run has succeeded.
  Value result(int index) const { return body_->results[index]; }

 private:
  absl::StatusOr<Executable> MakeExecutable() const;

  const Instantiate instantiate_;
  const Surroundings surroundings_;
  Model& model_;
  absl::once_flag planned_;
  absl::StatusOr<Executable> body_;
  FreeList<Step::Runner> idle_runners_;
};

}  // namespace graphopt

#endif  // EXECUTOR_FUNCTION_PLAN_H_
