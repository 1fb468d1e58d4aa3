#ifndef EXECUTOR_STEP_H_
#define EXECUTOR_STEP_H_

#include <memory>
#include <span>

#include "absl/status/status.h"
#include "executor/buffer_pool.h"
#include "executor/session.h"
#include "graph/graph.h"

namespace graphopt {

class Transfers;

// What all steps of one run share, those of nested plans too.
struct RunContext {
  const RunOptions& options;
  BufferPool& buffers;
  Trace* trace;  // Or null.
  int call_depth = 0;
  Transfers* transfers = nullptr;  // Null unless the session has GPUs.
};

using StepInputs = std::span<const Tensor* const>;

// A unit of a plan: an op, a cluster or a call. It is shared by concurrent runs.
class Step {
 public:
  // A step's state for one run at a time: what it prepared for the inputs that it last met.
  class Runner {
   public:
    virtual ~Runner() = default;
    // Fills `outputs`, and records what it ran in the context's trace.
    virtual absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) = 0;
  };

  virtual ~Step() = default;
  virtual std::unique_ptr<Runner> NewRunner() const = 0;
};

// The step whose runners `new_runner()` makes.
template <typename NewRunnerFunction>
std::unique_ptr<Step> StepOf(NewRunnerFunction new_runner) {
  struct FunctionStep final : Step {
    explicit FunctionStep(NewRunnerFunction function) : make(std::move(function)) {}
    std::unique_ptr<Runner> NewRunner() const override { return make(); }
    NewRunnerFunction make;
  };
  return std::make_unique<FunctionStep>(std::move(new_runner));
}

}  // namespace graphopt

#endif  // EXECUTOR_STEP_H_
