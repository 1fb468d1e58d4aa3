#include "executor/direct.h"

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "executor/op_step.h"
#include "executor/planned_callable.h"
#include "executor/tensor_op_step.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

class PlannedOp final : public EagerOp {
 public:
  absl::Status Plan(std::string_view op, AttrMap attrs, std::span<const DType> dtypes) {
    std::vector<Value> inputs;
    for (const DType dtype : dtypes) {
      ASSIGN_OR_RETURN(Node* const input,
                       graph_.AddNode(absl::StrCat("input_", inputs.size()), "_Arg", {},
                                      {{"T", dtype}, {"index", std::ssize(inputs)}}));
      inputs.push_back(input->output());
    }
    ASSIGN_OR_RETURN(node_, graph_.AddNode(std::string(op), op, inputs, std::move(attrs)));
    model_.options.variables = std::make_shared<ResourceStore>();
    if (FindTensorKernel(*node_) != nullptr) {
      step_ = MakeTensorOpStep(*node_, node_->name(), model_);
    } else {
      ASSIGN_OR_RETURN(step_, MakeOpStep(*node_, model_.runtime()));
    }
    runner_ = step_->NewRunner();
    return absl::OkStatus();
  }

  int num_outputs() const override { return node_->num_outputs(); }

  absl::Status Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs) override {
    const ScopedFlushToZero flush;
    BufferPool buffers;
    RunContext context{options_, buffers, nullptr};
    return runner_->Run(inputs, outputs, context);
  }

 private:
  Graph graph_;
  Node* node_ = nullptr;
  Model model_;
  RunOptions options_;
  std::unique_ptr<Step> step_;
  std::unique_ptr<Step::Runner> runner_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EagerOp>> EagerOp::Make(std::string_view op, AttrMap attrs,
                                                       std::span<const DType> inputs) {
  auto planned = std::make_unique<PlannedOp>();
  RETURN_IF_ERROR(planned->Plan(op, std::move(attrs), inputs));
  return planned;
}

absl::StatusOr<std::shared_ptr<const Callable>> PlanFunction(FunctionBody body,
                                                             SessionOptions options) {
  AttachedEndpoints endpoints = {.boundary = Boundary::Of(body)};
  for (const Node* argument : body.arguments)
    endpoints.feeds.push_back({argument->name(), argument->type().dtype, argument->type().shape});
  auto model = std::make_shared<Model>();
  if (options.variables == nullptr) options.variables = std::make_shared<ResourceStore>();
  model->options = std::move(options);
  return PlanCallable(std::move(body.graph), std::move(endpoints), std::move(model));
}

}  // namespace graphopt
