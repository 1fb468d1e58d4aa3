#include "executor/guards.h"

#include <algorithm>

#include "executor/frames.h"
#include "graph/status_macros.h"
#include "kernels/resources.h"

namespace graphopt {
namespace {

using Runner = Step::Runner;

// A reference that was fed, or passed to a function, has become a value already.
absl::Status ReadIfReference(Tensor& tensor) {
  if (!tensor.valid() || tensor.dtype() != DType::kResource) return absl::OkStatus();
  ASSIGN_OR_RETURN(Reference* const reference, ObjectOf<Reference>(tensor, "a variable"));
  ASSIGN_OR_RETURN(tensor, reference->Read());
  return absl::OkStatus();
}

absl::Status ReadAs(Value source, Tensor& tensor) {
  RETURN_IF_ERROR(ReadIfReference(tensor));
  if (!tensor.valid() || tensor.dtype() == source.dtype()) return absl::OkStatus();
  return Invalid("\"", source.name(), "\" must be ", source.dtype(), ", but holds ", tensor);
}

class DeadnessRunner final : public Runner {
 public:
  DeadnessRunner(const Node& node, std::unique_ptr<Runner> inner)
      : node_(node),
        inner_(std::move(inner)),
        is_merge_(IsMerge(node)),
        is_always_live_(node.Is("ControlTrigger")) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    const StepInputs data = inputs.first(node_.num_inputs());
    const bool live = is_merge_ ? std::ranges::any_of(data, &Tensor::valid)
                                : is_always_live_ || std::ranges::all_of(inputs, &Tensor::valid);
    if (!live) {
      for (Tensor& output : outputs) output.TakeBuffer();
      return absl::OkStatus();
    }
    if (std::ssize(outputs) > node_.num_outputs()) outputs.back() = signal_;
    return inner_->Run(data, outputs.first(node_.num_outputs()), context);
  }

 private:
  const Node& node_;
  const std::unique_ptr<Runner> inner_;
  const bool is_merge_;
  const bool is_always_live_;
  const Tensor signal_ = Tensor::Scalar(true);
};

class ReferenceRunner final : public Runner {
 public:
  ReferenceRunner(const Node& node, std::vector<int> references, std::unique_ptr<Runner> inner)
      : node_(node),
        references_(std::move(references)),
        inner_(std::move(inner)),
        values_(node.num_inputs()) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    absl::Status status = ReadAndRun(inputs, outputs, context);
    // A value that is held here would make the variable's next update copy it.
    for (const int index : references_) values_[index].TakeBuffer();
    return status;
  }

 private:
  absl::Status ReadAndRun(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) {
    inputs_.assign(inputs.begin(), inputs.end());
    for (const int index : references_) {
      values_[index] = *inputs[index];
      RETURN_IF_ERROR(node_.Blame(ReadAs(node_.input(index), values_[index])));
      inputs_[index] = &values_[index];
    }
    return inner_->Run(inputs_, outputs, context);
  }

  const Node& node_;
  const std::vector<int> references_;
  const std::unique_ptr<Runner> inner_;
  std::vector<Tensor> values_;
  std::vector<const Tensor*> inputs_;
};

class ResultsRunner final : public Runner {
 public:
  ResultsRunner(std::span<const Value> results, std::unique_ptr<Runner> inner)
      : results_(results), inner_(std::move(inner)) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    RETURN_IF_ERROR(inner_->Run(inputs, outputs, context));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].valid()) {
        return Invalid("\"", results_[i].name(), "\" has no value: its branch was not taken");
      }
      if (results_[i].type().is_ref) RETURN_IF_ERROR(ReadAs(results_[i], outputs[i]));
    }
    return absl::OkStatus();
  }

 private:
  const std::span<const Value> results_;
  const std::unique_ptr<Runner> inner_;
};

std::vector<int> ReferencesToRead(const Node& node) {
  std::vector<int> references;
  int index = 0;
  for (const ArgDef& arg : node.op().inputs) {
    for (int64_t count = arg.Count(node.attrs()); count > 0; --count, ++index) {
      if (!arg.is_ref && node.input(index).type().is_ref) references.push_back(index);
    }
  }
  return references;
}

}  // namespace

std::unique_ptr<Step> SkipWhenDead(const Node& node, std::unique_ptr<Step> step) {
  return StepOf([&node, inner = std::move(step)] {
    return std::make_unique<DeadnessRunner>(node, inner->NewRunner());
  });
}

std::unique_ptr<Step> ReadReferences(const Node& node, std::unique_ptr<Step> step) {
  std::vector<int> references = ReferencesToRead(node);
  if (references.empty()) return step;
  return StepOf([&node, references = std::move(references), inner = std::move(step)] {
    return std::make_unique<ReferenceRunner>(node, references, inner->NewRunner());
  });
}

std::unique_ptr<Step> SettleResults(std::vector<Value> results, std::unique_ptr<Step> step) {
  return StepOf([results = std::move(results), inner = std::move(step)] {
    return std::make_unique<ResultsRunner>(results, inner->NewRunner());
  });
}

}  // namespace graphopt
