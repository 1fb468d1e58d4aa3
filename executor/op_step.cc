#include "executor/op_step.h"

#include <optional>

#include "executor/operands.h"
#include "executor/recording.h"
#include "executor/region.h"
#include "executor/routing_steps.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

class OpRunner final : public Step::Runner {
 public:
  OpRunner(const Node& node, const Runtime& runtime)
      : node_(node),
        runtime_(runtime),
        is_view_(node.Has(Trait::kView)),
        input_data_(node.num_inputs()),
        output_data_(node.num_outputs()) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    const StepTimer timer(context.trace);
    if (!prepared_ || !Match(operands_, inputs)) RETURN_IF_ERROR(Prepare(inputs));
    if (is_view_) {
      outputs[0] = inputs[0]->Reshaped(prepared_->outputs[0].dims);
    } else if (const absl::Status status = RunKernel(inputs, outputs, context.buffers);
               !status.ok()) {
      return node_.Blame(status);
    }
    if (context.trace != nullptr) timer.Record(RecordOf(node_));
    return absl::OkStatus();
  }

 private:
  absl::Status Prepare(StepInputs inputs) {
    std::vector<Operand> operands;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const bool is_weight = ConstantOf(*node_.input(i).node) != nullptr;
      const bool is_remote =
          RemoteBuffer::Of(*inputs[i]) != nullptr;  // Then only its shape is read.
      operands.push_back(
          {inputs[i]->dtype(), inputs[i]->dims(), is_remote ? Tensor() : *inputs[i], is_weight});
    }
    ASSIGN_OR_RETURN(prepared_, PrepareOp(node_, operands, runtime_));
    // Only the values that went into the kernel are kept, to compare later ones with.
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const bool used = std::ranges::binary_search(prepared_->values_used, i);
      if (!used || operands[i].is_weight) operands[i].value = {};
    }
    operands_ = std::move(operands);
    return absl::OkStatus();
  }

  absl::Status RunKernel(StepInputs inputs, std::span<Tensor> outputs, BufferPool& buffers) {
    for (size_t i = 0; i < inputs.size(); ++i) input_data_[i] = inputs[i]->raw();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Operand& output = prepared_->outputs[i];
      RETURN_IF_ERROR(buffers.TakeTensor(output.dtype, output.dims, outputs[i]));
      output_data_[i] = outputs[i].raw();
    }
    const Kernel& kernel = prepared_->kernel;
    if (!kernel.run) return absl::OkStatus();
    std::shared_ptr<Buffer> scratch;
    if (kernel.scratch_bytes > 0) {
      ASSIGN_OR_RETURN(scratch, buffers.Take(kernel.scratch_bytes));
    }
    absl::Status status =
        kernel.run({input_data_, output_data_, scratch ? scratch->data() : nullptr, runtime_.pool});
    buffers.Give(std::move(scratch));
    return status;
  }

  const Node& node_;
  const Runtime runtime_;
  const bool is_view_;
  std::optional<PreparedOp> prepared_;
  std::vector<Operand> operands_;
  std::vector<const void*> input_data_;
  std::vector<void*> output_data_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Step>> MakeOpStep(const Node& node, const Runtime& runtime) {
  if (IsRouting(node.op()) || ConstantOf(node) != nullptr) return MakeRoutingStep(node);
  if (!CanRun(node.op())) return node.Blame(WhyItCannotRun(node));
  return StepOf([&node, runtime] { return std::make_unique<OpRunner>(node, runtime); });
}

}  // namespace graphopt
