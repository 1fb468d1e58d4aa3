#include "executor/cluster_step.h"

#include <algorithm>
#include <iterator>

#include "executor/cluster_variables.h"
#include "executor/gpu_step.h"
#include "executor/jit/program_cache.h"
#include "executor/op_step.h"
#include "executor/partition_graph.h"
#include "executor/plan.h"
#include "executor/recording.h"
#include "executor/transfers.h"
#include "graph/status_macros.h"
#include "kernels/resources.h"

namespace graphopt {
namespace {

class ClusterStep final : public Step {
 public:
  ClusterStep(std::shared_ptr<const CompileSource> source, std::unique_ptr<Plan> plain,
              Model& model)
      : source_(std::move(source)),
        plain_(std::move(plain)),
        always_waits_(model.options.jit != Jit::kAuto),
        programs_(source_, model.compile_queue) {}

  std::unique_ptr<Runner> NewRunner() const override {
    return std::make_unique<ClusterRunner>(*this);
  }

 private:
  class ClusterRunner final : public Runner {
   public:
    explicit ClusterRunner(const ClusterStep& step)
        : step_(step), variables_(step.source_->cluster.updated) {}

    // Compiled code that gives up has had no effect, so the plain plan can start over. That gives
    // the plain kernel's error, or the NaN that a fused activation would have lost.
    absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
      auto run = [&](StepInputs values, std::span<Tensor> results) {
        return context.transfers == nullptr ? RunCompiled(values, results, context)
                                            : RunOnCopies(values, results, context);
      };
      const bool ran = step_.has_variables_ ? variables_.Run(inputs, outputs, context.buffers, run)
                                            : run(inputs, outputs);
      if (ran) return absl::OkStatus();
      if (context.options.interruption) RETURN_IF_ERROR(context.options.interruption());
      if (plain_ == nullptr) plain_ = step_.plain_->NewRunner();
      return plain_->Run(inputs, outputs, context);
    }

   private:
    // If a copy fails, the plain plan tries it again and says why.
    bool RunOnCopies(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) {
      std::vector<Tensor> copies(inputs.size());
      std::vector<const Tensor*> on_host(inputs.size());
      for (size_t i = 0; i < inputs.size(); ++i) {
        copies[i] = CopyToHost(*inputs[i], step_.source_->cluster.inputs[i], context.trace)
                        .value_or(Tensor());
        on_host[i] = &copies[i];
      }
      return std::ranges::all_of(copies, &Tensor::valid) && RunCompiled(on_host, outputs, context);
    }

    bool RunCompiled(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) {
      const StepTimer compile_timer(context.trace);
      if (program_ == nullptr || !program_->Accepts(inputs)) {
        const bool waits =
            step_.always_waits_ || context.trace != nullptr || context.options.wait_for_compilation;
        program_ = std::static_pointer_cast<const Program>(step_.programs_.Find(inputs, waits));
        if (program_ == nullptr) return false;
      }
      const Region& cluster = step_.source_->cluster;
      if (context.trace != nullptr) compile_timer.Record(RecordOf(CompileNodeOf(cluster)));
      workspace_.interruption =
          context.options.interruption ? &context.options.interruption : nullptr;
      const StepTimer run_timer(context.trace);
      if (!program_->Run(inputs, outputs, context.buffers, workspace_)) return false;
      if (context.trace != nullptr) {
        std::vector<OpRecord>& members = run_timer.Record(RecordOf(RunNodeOf(cluster))).members;
        for (const Node* node : program_->members().nodes) members.push_back(RecordOf(*node));
      }
      return true;
    }

    const ClusterStep& step_;
    std::shared_ptr<const Program> program_;
    Program::Workspace workspace_;
    ClusterVariables variables_;
    std::unique_ptr<Runner> plain_;
  };

  const std::shared_ptr<const CompileSource> source_;
  const std::unique_ptr<Plan> plain_;
  const bool always_waits_;
  const bool has_variables_ = std::ranges::any_of(
      source_->cluster.inputs, [](Value input) { return input.dtype() == DType::kResource; });
  mutable ProgramCache programs_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Step>> MakeClusterStep(std::shared_ptr<const Graph> graph,
                                                      const Region& cluster,
                                                      Plan::StepFactory make_step, Model& model) {
  auto source = std::make_shared<CompileSource>(std::move(graph), cluster, model.constants);
  std::vector<Region> parts = std::move(source->cluster.body);
  if (parts.empty()) std::ranges::transform(cluster.nodes, std::back_inserter(parts), Region::Of);
  ASSIGN_OR_RETURN(std::unique_ptr<Plan> plain,
                   Plan::Make(cluster.inputs, parts, cluster.outputs, make_step));
  if (DeviceNamed(cluster.nodes[0]->device) != kCpu)
    return MakeGpuStep(source->graph, source->cluster, std::move(plain), model);
  return std::make_unique<ClusterStep>(std::move(source), std::move(plain), model);
}

}  // namespace graphopt
