#include "server/serving/inference.h"

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "graph/io/tensor_proto.h"
#include "graph/status_macros.h"
#include "server/errors.h"
#include "server/translate.h"

namespace graphopt {
namespace {

// Protobuf merges messages that follow each other, so an example's own features win.
absl::StatusOr<Tensor> TakeExamples(serving::Input& input) {
  const std::string context = input.example_list_with_context().context();
  auto& examples = input.has_example_list()
                       ? *input.mutable_example_list()->mutable_examples()
                       : *input.mutable_example_list_with_context()->mutable_examples();
  if (examples.empty()) return Invalid("Input is empty.");
  if (std::ssize(context) > RepeatBudget().bytes / examples.size()) {
    return absl::ResourceExhaustedError("a copy of the context for each example takes over 1 GiB");
  }
  ASSIGN_OR_RETURN(Tensor records, Tensor::Allocate(DType::kString, {examples.size()}));
  for (std::string* record = records.data<std::string>(); std::string& example : examples) {
    *record++ = context.empty() ? std::move(example) : context + example;
  }
  return records;
}

// Runs a signature that takes examples, for those of the `wanted` outputs that it has.
absl::StatusOr<NamedTensors> RunOnExamples(ServedModel& model, const serving::ModelSpec& asked,
                                           const Tensor& examples, std::vector<std::string> wanted,
                                           const RunOptions& options, serving::ModelSpec& used) {
  const absl::StatusOr<const ServedSignature*> found = model.Find(asked.signature_name());
  if (!found.ok()) return Invalid(found.status().message());
  const ServedSignature& signature = **found;
  used.set_signature_name(signature.name);
  const std::string choices = absl::StrJoin(wanted, "\" or \"");
  std::erase_if(wanted, [&](const std::string& key) { return !signature.outputs.contains(key); });
  if (!signature.inputs.contains("inputs") || wanted.empty()) {
    return Invalid("signature \"", signature.name,
                   "\" is not for this method, which needs the input \"inputs\" and the output \"",
                   choices, "\"");
  }
  return model.Run(signature, {{"inputs", examples}}, wanted, options);
}

absl::Status Classify(ServedModel& model, const serving::ModelSpec& asked, const Tensor& examples,
                      const RunOptions& options, serving::ModelSpec& used,
                      serving::ClassificationResult& result) {
  ASSIGN_OR_RETURN(NamedTensors outputs,
                   RunOnExamples(model, asked, examples, {"classes", "scores"}, options, used));
  const Dims dims = outputs.begin()->second.dims();
  for (const auto& [key, output] : outputs) {
    const DType dtype = key == "classes" ? DType::kString : DType::kFloat;
    if (output.dtype() == dtype && output.dims() == dims && dims.size() == 2 &&
        dims[0] == examples.size()) {
      continue;
    }
    return Invalid("output \"", key, "\" is ", output, ", but must be ", dtype,
                   " with a row for each of ", examples.size(),
                   " examples and a column for each class");
  }
  const Tensor& labels = outputs["classes"];
  const Tensor& scores = outputs["scores"];
  for (int64_t row = 0; row < dims[0]; ++row) {
    serving::Classifications& classes = *result.add_classifications();
    for (int64_t i = row * dims[1]; i < (row + 1) * dims[1]; ++i) {
      serving::Class& one = *classes.add_classes();
      if (labels.valid()) one.set_label(AsUtf8(labels.data<std::string>()[i]));
      if (scores.valid()) one.set_score(scores.data<float>()[i]);
    }
  }
  return absl::OkStatus();
}

absl::Status Regress(ServedModel& model, const serving::ModelSpec& asked, const Tensor& examples,
                     const RunOptions& options, serving::ModelSpec& used,
                     serving::RegressionResult& result) {
  ASSIGN_OR_RETURN(const NamedTensors outputs,
                   RunOnExamples(model, asked, examples, {"outputs"}, options, used));
  const Tensor& values = outputs.begin()->second;
  const int64_t count = examples.size();
  if (values.dtype() != DType::kFloat ||
      (values.dims() != Dims{count} && values.dims() != Dims{count, 1})) {
    return Invalid("output \"outputs\" is ", values, ", but must be f32[", count, "] or f32[",
                   count, ",1]");
  }
  for (const float value : values.flat<float>()) result.add_regressions()->set_value(value);
  return absl::OkStatus();
}

}  // namespace

absl::Status Infer(ServedModel& model, serving::PredictRequest& request, const RunOptions& options,
                   serving::PredictResponse& response) {
  ASSIGN_OR_RETURN(const ServedSignature* const signature,
                   model.Find(request.model_spec().signature_name()));
  response.mutable_model_spec()->set_signature_name(signature->name);
  NamedTensors inputs;
  RepeatBudget budget;
  for (auto& [key, proto] : *request.mutable_inputs()) {
    ASSIGN_OR_RETURN(inputs[key], TakeFeed(key, proto, budget));
  }
  const std::vector filter(request.output_filter().begin(), request.output_filter().end());
  ASSIGN_OR_RETURN(const NamedTensors outputs,
                   model.Run(*signature, std::move(inputs), filter, options));
  for (const auto& [key, output] : outputs) {
    RETURN_IF_ERROR(CheckResultSize({&output, 1}));
    TensorToProto(output, TensorEncoding::kTyped, (*response.mutable_outputs())[key]);
  }
  return absl::OkStatus();
}

absl::Status Infer(ServedModel& model, serving::ClassificationRequest& request,
                   const RunOptions& options, serving::ClassificationResponse& response) {
  ASSIGN_OR_RETURN(const Tensor examples, TakeExamples(*request.mutable_input()));
  return Classify(model, request.model_spec(), examples, options, *response.mutable_model_spec(),
                  *response.mutable_result());
}

absl::Status Infer(ServedModel& model, serving::RegressionRequest& request,
                   const RunOptions& options, serving::RegressionResponse& response) {
  ASSIGN_OR_RETURN(const Tensor examples, TakeExamples(*request.mutable_input()));
  return Regress(model, request.model_spec(), examples, options, *response.mutable_model_spec(),
                 *response.mutable_result());
}

absl::Status Infer(ServedModel& model, serving::MultiInferenceRequest& request,
                   const RunOptions& options, serving::MultiInferenceResponse& response) {
  ASSIGN_OR_RETURN(const Tensor examples, TakeExamples(*request.mutable_input()));
  std::set<std::string> signatures;
  for (const serving::InferenceTask& task : request.tasks()) {
    if (task.model_spec().name() != request.tasks(0).model_spec().name()) {
      return Invalid("all tasks of a MultiInferenceRequest must name the same model");
    }
    serving::InferenceResult& result = *response.add_results();
    serving::ModelSpec& used = *result.mutable_model_spec();
    if (task.method_name() == "tensorflow/serving/classify") {
      RETURN_IF_ERROR(Classify(model, task.model_spec(), examples, options, used,
                               *result.mutable_classification_result()));
    } else if (task.method_name() == "tensorflow/serving/regress") {
      RETURN_IF_ERROR(Regress(model, task.model_spec(), examples, options, used,
                              *result.mutable_regression_result()));
    } else {
      return absl::UnimplementedError("Unsupported signature method_name: " + task.method_name());
    }
    if (!signatures.insert(used.signature_name()).second) {
      return Invalid("Duplicate evaluation of signature: ", used.signature_name());
    }
  }
  return absl::OkStatus();
}

serving::SignatureDefMap SignaturesOf(const ServedModel& model) {
  tensorflow::MetaGraphDef meta;
  serving::SignatureDefMap signatures;
  if (meta.ParseFromString(model.description())) {
    signatures.mutable_signature_def()->swap(*meta.mutable_signature_def());
  }
  return signatures;
}

}  // namespace graphopt
