#include "executor/planned_callable.h"

#include "executor/executable.h"
#include "executor/free_list.h"
#include "executor/partition_graph.h"
#include "executor/transfers.h"
#include "graph/limits.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

class PlannedCallable final : public Callable {
 public:
  PlannedCallable(std::shared_ptr<Model> model, Executable executable, AttachedEndpoints endpoints)
      : model_(std::move(model)),
        executable_(std::move(executable)),
        feeds_(std::move(endpoints.feeds)),
        num_fetches_(endpoints.boundary.outputs.size()) {}

  absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> feeds,
                                          const RunOptions& options) const override {
    if (feeds.size() != feeds_.size()) {
      return Invalid("the run takes ", feeds_.size(), " feeds, but has ", feeds.size());
    }
    for (size_t i = 0; i < feeds.size(); ++i) RETURN_IF_ERROR(feeds_[i].Check(feeds[i]));
    std::unique_ptr<RunState> state = idle_states_.Take();
    if (state == nullptr) state = std::make_unique<RunState>(executable_.plan->NewRunner());
    state->inputs.clear();
    for (const Tensor& feed : feeds) state->inputs.push_back(&feed);

    const ScopedFlushToZero flush;
    const StepMemory memory;
    std::vector<Tensor> results(num_fetches_);
    RunContext context{options, state->buffers, options.trace};
    state->buffers.BeginRun();
    absl::Status status = model_->has_gpus() ? RunWithGpus(*state, results, context)
                                             : state->runner->Run(state->inputs, results, context);
    state->buffers.EndRun(results);
    idle_states_.Give(std::move(state));
    if (!status.ok()) return status;
    return results;
  }

  GraphSpec PartitionGraph() const override { return PartitionGraphOf(*executable_.graph); }
  const OptimizerReport& report() const override { return executable_.report; }

 private:
  struct RunState {
    std::unique_ptr<Step::Runner> runner;
    std::vector<const Tensor*> inputs;
    BufferPool buffers;
  };

  // A run ends when its work has, so that it gets that work's errors.
  absl::Status RunWithGpus(RunState& state, std::span<Tensor> results, RunContext context) const {
    Transfers transfers;
    context.transfers = &transfers;
    RETURN_IF_ERROR(state.runner->Run(state.inputs, results, context));
    for (size_t i = 0; i < results.size(); ++i) {
      ASSIGN_OR_RETURN(results[i], CopyToHost(results[i], executable_.results[i], context.trace));
    }
    return transfers.WaitForWork();
  }

  const std::shared_ptr<Model> model_;
  const Executable executable_;
  const std::vector<FeedType> feeds_;
  const size_t num_fetches_;
  mutable FreeList<RunState> idle_states_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Callable>> PlanCallable(Graph graph,
                                                             AttachedEndpoints endpoints,
                                                             std::shared_ptr<Model> model) {
  ASSIGN_OR_RETURN(Executable executable,
                   Executable::Make(std::move(graph), endpoints.boundary,
                                    {ClusteringFor(model->options.jit),
                                     model->options.usable_gpus() > 0 ? 0 : kCpu},
                                    *model));
  return std::make_shared<PlannedCallable>(std::move(model), std::move(executable),
                                           std::move(endpoints));
}

}  // namespace graphopt
