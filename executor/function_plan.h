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

  // `scope` goes before its nodes' names to make them unique in the session.
  FunctionPlan(Instantiate instantiate, Clustering clustering, std::string scope, Model& model)
      : instantiate_(std::move(instantiate)),
        clustering_(clustering),
        scope_(std::move(scope)),
        model_(model) {}

  // Records the body's steps in `trace`, if that is not null.
  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, const RunContext& caller,
                   Trace* trace);

 private:
  absl::StatusOr<Executable> MakeExecutable() const;

  const Instantiate instantiate_;
  const Clustering clustering_;
  const std::string scope_;
  Model& model_;
  absl::once_flag planned_;
  absl::StatusOr<Executable> body_;
  FreeList<Step::Runner> idle_runners_;
};

}  // namespace graphopt

#endif  // EXECUTOR_FUNCTION_PLAN_H_
