#include "executor/tensor_op_step.h"

#include "executor/recording.h"
#include "graph/status_macros.h"
#include "kernels/registry.h"
#include "kernels/text_quota.h"

namespace graphopt {
namespace {

class TensorOpRunner final : public Step::Runner {
 public:
  TensorOpRunner(const Node& node, const TensorKernelSetup& setup)
      : node_(node), kernel_(FindTensorKernel(node)(setup)) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    const StepTimer timer(context.trace);
    if (const absl::Status status = RunKernel(inputs, outputs); !status.ok()) {
      return node_.Blame(status);
    }
    if (context.trace != nullptr) timer.Record(RecordOf(node_));
    return absl::OkStatus();
  }

 private:
  absl::Status RunKernel(StepInputs inputs, std::span<Tensor> outputs) {
    if (!kernel_.ok()) return kernel_.status();
    RETURN_IF_ERROR(
        RunWithTextQuota([&] { return (*kernel_)({inputs, outputs, ThreadPool::Shared()}); }));
    // What comes out of a variable or a list need not be what the graph declares, and later
    // kernels rely on the declared dtype.
    for (int port = 0; port < std::ssize(outputs); ++port) {
      const ValueType& type = node_.type(port);
      if (outputs[port].valid() && (type.is_ref || outputs[port].dtype() == type.dtype)) continue;
      return Invalid("result ", port, " must be ", type.dtype, ", but is ", outputs[port]);
    }
    return absl::OkStatus();
  }

  const Node& node_;
  absl::StatusOr<TensorKernel> kernel_;
};

}  // namespace

TensorKernelFactory FindTensorKernel(const Node& node) {
  const TensorKernelRegistry& kernels = TensorKernels();
  auto found = kernels.find(node.op().name);
  if (found == kernels.end() && node.num_outputs() > 0 && node.type().dtype == DType::kVariant) {
    found = kernels.find(node.op().name + "/variant");
  }
  return found == kernels.end() ? nullptr : found->second;
}

std::unique_ptr<Step> MakeTensorOpStep(const Node& node, std::string unique_name, Model& model) {
  return StepOf([&node, name = std::move(unique_name), &model] {
    return std::make_unique<TensorOpRunner>(
        node, TensorKernelSetup{node.op(), node.attrs(), name, *model.options.variables,
                                model.node_state, model.options.files});
  });
}

}  // namespace graphopt
