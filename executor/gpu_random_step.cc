#include "executor/gpu_random_step.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "executor/gpu/random_kernel.h"
#include "executor/recording.h"
#include "executor/transfers.h"
#include "graph/device_name.h"
#include "graph/status_macros.h"
#include "kernels/prepare.h"
#include "kernels/state/random_stream.h"

namespace graphopt {
namespace {

class RandomRunner final : public Step::Runner {
 public:
  RandomRunner(const Node& node, const std::string& name, std::unique_ptr<Runner> fallback,
               Model& model)
      : node_(node), gpu_(model.OnGpu(DeviceNamed(node.device))), fallback_(std::move(fallback)) {
    if (!node.Has(Trait::kStateful)) return;
    stream_ = RandomStream::Of({node.op(), node.attrs(), name, *model.options.variables,
                                model.node_state, model.options.files});
  }

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    const StepTimer timer(context.trace);
    const std::optional<Dims> dims = ResultDims(inputs);
    if (!dims || ElementCount(*dims) == 0) return fallback_->Run(inputs, outputs, context);
    context.transfers->Use(gpu_.gpu());
    RETURN_IF_ERROR(node_.Blame(Draw(inputs, *dims, outputs[0])));
    if (context.trace == nullptr) return absl::OkStatus();
    RETURN_IF_ERROR(gpu_.gpu().Wait());
    timer.Record(RecordOf(node_)).device = gpu_.gpu().index();
    return absl::OkStatus();
  }

 private:
  // Nothing if an input is wrong.
  std::optional<Dims> ResultDims(StepInputs inputs) const {
    if (stream_ != nullptr) {
      if (!IsIndex(inputs[0]->dtype()) || inputs[0]->rank() != 1) return std::nullopt;
      const Dims dims = inputs[0]->Integers();
      return CheckedByteSize(node_.type().dtype, dims).ok() ? std::optional(dims) : std::nullopt;
    }
    std::vector<Operand> operands;
    for (const Tensor* input : inputs) operands.push_back({input->dtype(), input->dims(), *input});
    const absl::StatusOr<SizedOp> sized = SizeOp(node_, operands);
    return sized.ok() ? std::optional(sized->outputs[0].dims) : std::nullopt;
  }

  absl::StatusOr<Philox> Start(StepInputs inputs, int64_t count) const {
    if (stream_ != nullptr) return stream_->Reserve(count * kBlocksPerNumber);
    std::vector<const void*> elements(inputs.size());
    std::ranges::transform(inputs, elements.begin(), &Tensor::raw);
    return StreamOfInputs(elements, node_.attrs().Type("Tseed"));
  }

  absl::Status Draw(StepInputs inputs, const Dims& dims, Tensor& result) {
    if (!kernel_) {
      ASSIGN_OR_RETURN(kernel_, RandomKernel::Load(node_, gpu_));
    }
    ASSIGN_OR_RETURN(const Philox start, Start(inputs, ElementCount(dims)));
    ASSIGN_OR_RETURN(result, kernel_->Draw(start, dims));
    return absl::OkStatus();
  }

  const Node& node_;
  GpuModel& gpu_;
  const std::unique_ptr<Runner> fallback_;
  std::shared_ptr<RandomStream> stream_;  // Null for a stateless op.
  std::optional<RandomKernel> kernel_;
};

}  // namespace

std::unique_ptr<Step> MakeGpuRandomStep(const Node& node, std::string unique_name,
                                        std::unique_ptr<Step> fallback, Model& model) {
  return StepOf([&node, name = std::move(unique_name), inner = std::move(fallback), &model] {
    return std::make_unique<RandomRunner>(node, name, inner->NewRunner(), model);
  });
}

}  // namespace graphopt
