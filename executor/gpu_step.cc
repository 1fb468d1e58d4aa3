#include "executor/gpu_step.h"

#include <glog/logging.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "executor/cluster_variables.h"
#include "executor/device_guards.h"
#include "executor/gpu/gpu_dialect.h"
#include "executor/gpu/gpu_program.h"
#include "executor/gpu_forms.h"
#include "executor/jit/program_cache.h"
#include "executor/partition_graph.h"
#include "executor/recording.h"
#include "executor/transfers.h"
#include "graph/device_name.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// A node as a cluster of its own, whose constants are part of the program.
Region AsCluster(Node* node) {
  Region region = {.nodes = {node}};
  const int updated = CountUpdatedOnGpu(*node);
  for (int index = 0; index < node->num_inputs(); ++index) {
    const Value input = node->input(index);
    if (ConstantOf(*input.node) != nullptr || std::ranges::count(region.inputs, input) > 0)
      continue;
    if (index < updated) region.updated.push_back(static_cast<int>(region.inputs.size()));
    region.inputs.push_back(input);
  }
  if (updated == 0) region.outputs = Region::Of(node).outputs;
  return region;
}

bool HasOnlyIndices(const Node* node) {
  return HasOnly(*node, [](DType dtype) {
    return IsIndex(dtype) || dtype == DType::kBool || dtype == DType::kResource;
  });
}

// Of the GPU's errors, these say that it has had no effect and that the CPU may do better.
bool GaveUp(const absl::Status& status) {
  return absl::IsAborted(status) || absl::IsUnimplemented(status);
}

std::shared_ptr<const CompileSource> SourceOf(std::shared_ptr<const Graph> graph,
                                              const Region& region, GpuModel& gpu, Model& model) {
  auto source = std::make_shared<CompileSource>(
      std::move(graph), region.cluster.empty() ? AsCluster(region.nodes[0]) : region,
      model.constants);

  source->compile = [&gpu](const Region& cluster, std::span<const Operand> inputs,
                           const Runtime& runtime) {
    auto program = GpuProgram::Compile(cluster, inputs, runtime, gpu);
    LOG_IF(WARNING, absl::IsInternal(program.status()) || absl::IsUnavailable(program.status()))
        << "\"" << cluster.nodes[0]->name() << "\" leaves the GPU: " << program.status();
    return program;
  };
  return source;
}

class GpuStep final : public Step {
 public:
  GpuStep(std::shared_ptr<const Graph> graph, const Region& region, std::unique_ptr<Step> fallback,
          Model& model)
      : gpu_(model.OnGpu(DeviceNamed(region.nodes[0]->device))),
        source_(SourceOf(std::move(graph), region, gpu_, model)),
        fallback_(std::move(fallback)),
        programs_(source_, model.compile_queue) {
    absl::flat_hash_map<Value, int> given;
    for (int index = 0; index < std::ssize(region.inputs); ++index)
      given.emplace(region.inputs[index], index);
    for (const Value input : cluster().inputs) taken_.push_back(given.at(input));
  }

  std::unique_ptr<Runner> NewRunner() const override { return std::make_unique<GpuRunner>(*this); }

 private:
  class GpuRunner final : public Runner {
   public:
    explicit GpuRunner(const GpuStep& step) : step_(step), variables_(step.cluster().updated) {}

    absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
      taken_.clear();
      for (const int index : step_.taken_) taken_.push_back(inputs[index]);
      absl::Status status = absl::AbortedError("a variable has no value");
      const size_t made = step_.cluster().outputs.size();
      variables_.Run(taken_, outputs.first(made), context.buffers,
                     [&](StepInputs values, std::span<Tensor> results) {
                       status = RunProgram(values, results, context);
                       copies_.clear();
                       return status.ok();
                     });
      if (status.ok() && made < outputs.size())
        outputs[0] = *inputs[0];  // The reference that it updated.
      if (!GaveUp(status)) return status;
      if (fallback_ == nullptr) fallback_ = step_.fallback_->NewRunner();
      return fallback_->Run(inputs, outputs, context);
    }

   private:
    absl::Status RunProgram(StepInputs given, std::span<Tensor> results, RunContext& context) {
      if (step_.has_only_indices_ &&
          std::ranges::all_of(given, [](const Tensor* input) { return IsHostIndex(*input); })) {
        return absl::AbortedError("it is shape arithmetic");
      }
      for (size_t i = 0; i < given.size(); ++i) {
        const bool is_host_variable =
            taken_[i]->dtype() == DType::kResource && RemoteBuffer::Of(*given[i]) == nullptr;
        if (is_host_variable && !IsHostIndex(*given[i]))
          return absl::AbortedError("a variable is on the host");
      }
      inputs_.assign(given.begin(), given.end());
      copies_.resize(given.size());
      const StepTimer compile_timer(context.trace);
      RETURN_IF_ERROR(FindProgram(context));
      const Region& cluster = step_.cluster();
      const int device = step_.gpu_.gpu().index();
      if (context.trace != nullptr && !cluster.cluster.empty())
        compile_timer.Record(RecordOf(CompileNodeOf(cluster))).device = device;

      context.transfers->Use(step_.gpu_.gpu());
      for (int i = 0; i < std::ssize(given); ++i) {
        if (!program_->Reads(i)) continue;
        ASSIGN_OR_RETURN(copies_[i], context.transfers->ToGpu(*given[i], cluster.inputs[i],
                                                              step_.gpu_, context.trace));
        inputs_[i] = &copies_[i];
      }
      const StepTimer timer(context.trace);
      RETURN_IF_ERROR(cluster.nodes[0]->Blame(program_->Run(inputs_, results)));
      if (context.trace == nullptr) return absl::OkStatus();
      RETURN_IF_ERROR(step_.gpu_.gpu().Wait());  // So that the record has the time of the work.
      Record(timer).device = device;
      return absl::OkStatus();
    }

    // Values that shapes depend on come to the host. That they do may show only in compiling.
    absl::Status FindProgram(RunContext& context) {
      for (bool is_first = true;; is_first = false) {
        bool copied = false;
        for (int i = 0; i < std::ssize(inputs_); ++i) {
          if (RemoteBuffer::Of(*inputs_[i]) == nullptr ||
              !step_.programs_.NeedsValue(i, *inputs_[i]))
            continue;
          ASSIGN_OR_RETURN(copies_[i],
                           CopyToHost(*inputs_[i], step_.cluster().inputs[i], context.trace));
          inputs_[i] = &copies_[i];
          copied = true;
        }
        if (!is_first && !copied) return absl::UnimplementedError("there is no program");
        if (program_ == nullptr || !program_->Accepts(inputs_)) {
          absl::Status want_of_memory;
          program_ = std::static_pointer_cast<const GpuProgram>(
              step_.programs_.Find(inputs_, /*wait=*/true, &want_of_memory));
          RETURN_IF_ERROR(want_of_memory);
        }
        if (program_ != nullptr) return absl::OkStatus();
      }
    }

    StepRecord& Record(const StepTimer& timer) const {
      const Region& cluster = step_.cluster();
      if (cluster.cluster.empty()) return timer.Record(RecordOf(*cluster.nodes[0]));
      StepRecord& record = timer.Record(RecordOf(RunNodeOf(cluster)));
      for (const Node* node : program_->members().nodes) record.members.push_back(RecordOf(*node));
      return record;
    }

    const GpuStep& step_;
    ClusterVariables variables_;
    std::shared_ptr<const GpuProgram> program_;
    std::unique_ptr<Runner> fallback_;
    std::vector<const Tensor*> taken_;
    std::vector<const Tensor*> inputs_;
    std::vector<Tensor> copies_;
  };

  const Region& cluster() const { return source_->cluster; }

  GpuModel& gpu_;
  const std::shared_ptr<const CompileSource> source_;
  const std::unique_ptr<Step> fallback_;
  const bool has_only_indices_ = std::ranges::all_of(cluster().nodes, HasOnlyIndices);
  std::vector<int> taken_;  // For each input of the program, which of the step's it is.
  mutable ProgramCache programs_;
};

}  // namespace

std::unique_ptr<Step> MakeGpuStep(std::shared_ptr<const Graph> graph, const Region& region,
                                  std::unique_ptr<Step> fallback, Model& model) {
  return std::make_unique<GpuStep>(std::move(graph), region, std::move(fallback), model);
}

}  // namespace graphopt
