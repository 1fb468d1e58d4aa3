#include "tools/verify/baseline.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "tools/golden/compare.h"
#include "tools/verify/random_feeds.h"

namespace graphopt {
namespace {

// Sinks without a result, or with a reference, are such as initializers and training steps, which
// are not meant to run together.
std::vector<std::string> ResultsOfSinks(const Graph& graph) {
  std::vector<std::string> results;
  for (Node* sink : Sinks(graph)) {
    for (int port = 0; port < sink->num_outputs(); ++port) {
      const ValueType& type = sink->type(port);
      const bool has_elements =
          IsReal(type.dtype) || IsComplex(type.dtype) || type.dtype == DType::kString;
      if (has_elements && !type.is_ref) results.push_back(sink->output(port).name());
    }
  }
  return results;
}

absl::Status CannotRun(const absl::Status& failure, const InputTypes& random_inputs) {
  std::string message =
      absl::StrCat("there is nothing to compare with, as the original fails: ", failure.message());
  if (!random_inputs.empty()) {
    auto append = [](std::string* text, const auto& input) {
      absl::StrAppend(text, "\"", input.first, "\" ", input.second);
    };
    absl::StrAppend(&message, "\n  random feeds: ", absl::StrJoin(random_inputs, ", ", append),
                    "\n  hint: if they are the cause, give others with --feed=TENSOR=IN.npy");
  }
  if (absl::IsFailedPrecondition(failure)) {
    message += "\n  hint: --init=NODE runs an initializer first";
  }
  return {failure.code(), message};
}

std::optional<std::string> FirstDifference(const Trial& trial, const Answers& actual,
                                           const Answers& expected, Comparison& comparison) {
  auto differ = [&](const Tensor& got, const Tensor& wanted) -> std::optional<std::string> {
    if (got.valid() != wanted.valid())
      return got.valid() ? "it has gained a value" : "it has no value";
    return DifferenceBeyond(comparison.tolerance, got, wanted, comparison.largest_share);
  };
  for (size_t i = 0; i < trial.fetches.size(); ++i) {
    if (const auto difference = differ(actual.fetched[i], expected.fetched[i])) {
      return absl::StrCat("tensor \"", trial.fetches[i], "\": ", *difference);
    }
  }
  comparison.variables = 0;
  for (const auto& [name, wanted] : expected.variables) {
    const auto got = actual.variables.find(name);
    if (got == actual.variables.end() || (!wanted.valid() && !got->second.valid())) continue;
    ++comparison.variables;
    if (const auto difference = differ(got->second, wanted)) {
      return absl::StrCat("variable \"", name, "\": ", *difference);
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Baseline> Baseline::Record(const Graph& graph, Trial trial, uint64_t seed,
                                          const Graph* rival) {
  if (trial.fetches.empty() && trial.targets.empty()) {
    trial.fetches = ResultsOfSinks(graph);
    if (trial.fetches.empty())
      return Invalid("no sink has a result to compare; give a --fetch or a --target");
  }
  InputTypes inputs;
  RETURN_IF_ERROR(AddUnfedInputs(graph, trial, inputs));
  if (rival != nullptr) {
    RETURN_IF_ERROR(WithContext(AddUnfedInputs(*rival, trial, inputs), "in the second model"));
  }
  Baseline baseline;
  baseline.random_inputs_ = inputs.size();
  absl::Status failure;
  for (const Draw draw : {Draw::kSigned, Draw::kPositive}) {
    Trial drawn = trial;
    ASSIGN_OR_RETURN(auto feeds, RandomFeeds(inputs, draw, seed));
    drawn.feeds.merge(feeds);
    absl::StatusOr<Answers> answers = RunTrial(graph, drawn);
    failure.Update(answers.status());
    if (answers.ok()) baseline.runs_.push_back({std::move(drawn), *std::move(answers)});
    if (inputs.empty()) break;
  }
  if (baseline.runs_.empty()) return CannotRun(failure, inputs);
  return baseline;
}

Comparison Baseline::Compare(const Graph& graph, const Tolerance& tolerance) const {
  Comparison comparison = {.tolerance = tolerance,
                           .fetches = trial().fetches.size(),
                           .trials = runs_.size(),
                           .random_inputs = random_inputs_};
  for (const Run& run : runs_) {
    const absl::StatusOr<Answers> answers = RunTrial(graph, run.trial);
    comparison.difference = answers.ok()
                                ? FirstDifference(run.trial, *answers, run.answers, comparison)
                                : "the run fails with " + DescribeError(answers.status());
    if (comparison.difference) break;
  }
  return comparison;
}

}  // namespace graphopt
