#include "tools/golden/matchers.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/ops/registry.h"
#include "tools/golden/check.h"
#include "tools/golden/compare.h"
#include "tools/golden/diff.h"
#include "tools/golden/labels.h"

namespace graphopt {
namespace {

// Why a run that succeeded does not match, if it does not.
using Objection = std::optional<std::string>;

class RunMatcher {
 public:
  using is_gtest_matcher = void;

  RunMatcher(std::string description, std::function<Objection(const TracedRun&)> object)
      : description_(std::move(description)), object_(std::move(object)) {}

  bool MatchAndExplain(const TracedRun& run, std::ostream* explanation) const {
    if (!run.status.ok()) return false;  // PrintTo shows the error.
    const Objection objection = object_(run);
    if (objection && explanation != nullptr) *explanation << "where " << *objection;
    return !objection;
  }
  void DescribeTo(std::ostream* out) const { *out << "a run that " << description_; }
  void DescribeNegationTo(std::ostream* out) const { *out << "no run that " << description_; }

 private:
  std::string description_;
  std::function<Objection(const TracedRun&)> object_;
};

const OpRecord* FindRecord(const Trace& trace, std::string_view op) {
  for (const StepRecord& step : trace) {
    if (step.op == op) return &step;
    const auto member = std::ranges::find(step.members, op, &OpRecord::op);
    if (member != step.members.end()) return &*member;
  }
  return nullptr;
}

// A misspelt op never runs, so a test of its absence could never fail.
Objection IfUnknown(const std::string& op, const GraphSpec& graph) {
  if (FindOp(op) != nullptr || graph.header.library.functions.contains(op) ||
      std::ranges::count(graph.nodes, op, &NodeSpec::op) > 0) {
    return std::nullopt;
  }
  return std::string(UnknownOpError(op).message());
}

}  // namespace

TracedRun RunOf(const api::CollectedCall& call) {
  TracedRun run = {.values = call.results,
                   .trace = call.trace,
                   .graph = call.standalone,
                   .spec = {.targets = {"call"}}};
  for (size_t i = 0; i < call.arguments.size(); ++i)
    run.spec.feeds.push_back({absl::StrCat("input_", i), call.arguments[i]});
  for (size_t i = 0; i < call.results.size(); ++i)
    run.spec.fetches.push_back(absl::StrCat("output_", i));
  return run;
}

testing::Matcher<const TracedRun&> Ran(std::string op) {
  const std::string description = absl::StrCat("executed ", op);
  return RunMatcher(description, [op = std::move(op)](const TracedRun& run) -> Objection {
    if (FindRecord(run.trace, op) != nullptr) return std::nullopt;
    return IfUnknown(op, run.graph).value_or(absl::StrCat("no ", op, " ran"));
  });
}

testing::Matcher<const TracedRun&> DidNotRun(std::string op) {
  const std::string description = absl::StrCat("executed no ", op);
  return RunMatcher(description, [op = std::move(op)](const TracedRun& run) -> Objection {
    const OpRecord* record = FindRecord(run.trace, op);
    return record != nullptr ? absl::StrCat("this ran: ", record->label) : IfUnknown(op, run.graph);
  });
}

testing::Matcher<const TracedRun&> HasLabels(std::vector<std::string> labels) {
  const std::string description = absl::StrCat("has the labels\n", absl::StrJoin(labels, "\n"));
  return RunMatcher(description, [labels = std::move(labels)](const TracedRun& run) -> Objection {
    const std::vector<std::string> actual = LabelLines(run.trace);
    if (actual == labels) return std::nullopt;
    return absl::StrCat("the labels differ (- expected, + actual)\n", FormatDiff(labels, actual));
  });
}

testing::Matcher<const TracedRun&> SameValuesAsUnoptimized(double tolerance) {
  return RunMatcher(
      absl::StrCat("has the unoptimized graph's values, with tolerance ", tolerance),
      [tolerance](const TracedRun& run) { return DifferenceFromUnoptimized(run, tolerance); });
}

testing::AssertionResult PassesGoldenFile(const std::string& path) {
  const GoldenResult result = CheckGoldenFile(path);
  if (result.verdict == Verdict::kPassed) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure() << "\n" << result.report;
  if (result.verdict == Verdict::kOutdated) {
    failure << "If the actual results are right: graphopt test --update " << path << "\n";
  }
  return failure;
}

void PrintTo(const TracedRun& run, std::ostream* out) {
  constexpr size_t kMostLabelsShown = 50;
  if (!run.status.ok()) {
    *out << "a run that failed with " << DescribeError(run.status);
    return;
  }
  const std::vector<std::string> labels = LabelLines(run.trace);
  *out << "a run with\n[labels]\n";
  for (size_t i = 0; i < std::min(labels.size(), kMostLabelsShown); ++i) *out << labels[i] << "\n";
  if (labels.size() > kMostLabelsShown) *out << "...\n";
  *out << "[values]\n";
  for (size_t i = 0; i < run.values.size(); ++i) {
    *out << run.spec.fetches[i] << " = " << SummarizeTensor(run.values[i]) << "\n";
  }
}

}  // namespace graphopt
