#include "tests/random_graphs/check.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "executor/session.h"
#include "graph/link.h"
#include "graph/status_macros.h"
#include "tools/golden/compare.h"

namespace graphopt::random_graphs {
namespace {

// The second run reuses buffers, kernels and code, and finds the variables changed.
constexpr int kRuns = 2;
constexpr int kMaxSteps = 100'000;

SessionOptions AsWritten() {
  SessionOptions options = SessionOptions::Unoptimized();
  options.disabled.insert("inline");
  return options;
}

void Count(const OptimizerReport& report, RuleCounts& fired) {
  for (const PassReport& pass : report.passes) {
    for (const auto& [rule, count] : pass.rules_fired) fired[rule] += count;
  }
}

class Observer {
 public:
  Observer(Graph graph, SessionOptions options, RuleCounts& fired)
      : session_(std::move(graph), std::move(options)), fired_(fired) {}

  Observation Observe(const Case& test) && {
    Endpoints step = {.fetches = test.fetches, .targets = test.targets};
    std::vector<Tensor> feeds;
    for (const auto& [name, value] : test.feeds) {
      step.feeds.push_back(name);
      feeds.push_back(value);
    }
    absl::Status& status = observation_.status;
    status = Run({.targets = test.initializers}, {}, 1);
    if (status.ok()) status = Run(step, feeds, kRuns);
    if (status.ok()) status = Run({.fetches = test.final_reads}, {}, 1);
    return std::move(observation_);
  }

 private:
  absl::Status Run(const Endpoints& endpoints, std::span<const Tensor> feeds, int times) {
    if (endpoints.fetches.empty() && endpoints.targets.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto callable, session_.Prepare(endpoints));
    Count(callable->report(), fired_);
    int steps = 0;
    const RunOptions options = {.interruption = [&] {
      return ++steps < kMaxSteps ? absl::OkStatus() : absl::DeadlineExceededError("it never ends");
    }};
    for (int i = 0; i < times; ++i) {
      ASSIGN_OR_RETURN(const std::vector<Tensor> values, callable->Run(feeds, options));
      for (size_t k = 0; k < values.size(); ++k) {
        observation_.values.emplace_back(endpoints.fetches[k], values[k]);
      }
    }
    return absl::OkStatus();
  }

  Session session_;
  RuleCounts& fired_;
  Observation observation_;
};

absl::StatusOr<GraphSpec> Export(const Case& test, const std::set<std::string>& disabled,
                                 RuleCounts& fired) {
  Endpoints endpoints = {.fetches = test.fetches, .targets = test.targets};
  for (const auto& [name, value] : test.feeds) endpoints.feeds.push_back(name);
  endpoints.fetches.insert(endpoints.fetches.end(), test.final_reads.begin(),
                           test.final_reads.end());
  endpoints.targets.insert(endpoints.targets.end(), test.initializers.begin(),
                           test.initializers.end());
  ASSIGN_OR_RETURN(Graph graph, GraphOf(test));
  ASSIGN_OR_RETURN(const OptimizerReport report,
                   Optimize(graph, endpoints,
                            {.disabled = disabled, .fast_math = test.fast_math, .verify = true}));
  Count(report, fired);
  return Unlink(graph);
}

Case WithoutOptionalFeeds(Case test) {
  for (const std::string& name : test.optional_feeds) test.feeds.erase(name);
  return test;
}

Observation Observe(const Case& test, Route route, const std::set<std::string>& disabled,
                    RuleCounts& fired) {
  if (route == Route::kSession || route == Route::kCompiled) {
    const SessionOptions options = {.disabled = disabled,
                                    .fast_math = test.fast_math,
                                    .verify = true,
                                    .jit = route == Route::kCompiled ? Jit::kAlways : Jit::kOff};
    return Observer(GraphOf(test).value(), options, fired).Observe(test);
  }
  absl::StatusOr<GraphSpec> exported = Export(test, disabled, fired);
  if (!exported.ok()) return {exported.status()};
  absl::StatusOr<Graph> graph = Link(*std::move(exported));
  if (!graph.ok()) return {absl::InternalError(DescribeError(graph.status()))};
  Observer observer(*std::move(graph), AsWritten(), fired);
  return route == Route::kUnfed ? std::move(observer).Observe(WithoutOptionalFeeds(test))
                                : std::move(observer).Observe(test);
}

std::optional<std::string> Compare(const Case& test, const Observation& actual,
                                   const Observation& expected) {
  if (actual.status.code() != expected.status.code()) {
    return absl::StrCat("expected ", DescribeError(expected.status), "\nbut got ",
                        DescribeError(actual.status));
  }
  for (size_t i = 0; expected.status.ok() && i < expected.values.size(); ++i) {
    const auto& [name, value] = expected.values[i];
    const auto known = test.fidelities.find(name);
    const Fidelity fidelity = known != test.fidelities.end() ? known->second : Fidelity::kBits;
    if (const auto difference =
            Difference(actual.values[i].second, value, ToleranceFor(fidelity, test.fast_math))) {
      return absl::StrCat(name, ": ", *difference);
    }
  }
  return std::nullopt;
}

}  // namespace

Observation ObserveUnoptimized(const Case& test) {
  absl::StatusOr<Graph> graph = GraphOf(test);
  if (!graph.ok()) return {absl::InternalError(DescribeError(graph.status()))};
  RuleCounts none;
  return Observer(*std::move(graph), AsWritten(), none).Observe(test);
}

std::optional<std::string> FindDifference(const Case& test, const Observation& expected,
                                          Route route, const std::set<std::string>& disabled,
                                          RuleCounts& fired) {
  // The generator lets ops fail in just one way.
  if (!expected.status.ok() && !absl::IsInvalidArgument(expected.status)) {
    return absl::StrCat("the unoptimized run gives ", DescribeError(expected.status));
  }
  const Observation reference =
      route == Route::kUnfed ? ObserveUnoptimized(WithoutOptionalFeeds(test)) : expected;
  if (!reference.status.ok() && test.fast_math) return std::nullopt;
  Observation actual = Observe(test, route, disabled, fired);
  if (!reference.status.ok() && actual.status.ok() && test.prunes_functions) {
    // As in TensorFlow, unused arguments and results are pruned, although they might fail. All
    // other rules must keep the error.
    std::set<std::string> fewer = disabled;
    fewer.insert({"inline", "TakeBranch", "RemoveUnusedResult", "RemoveUnusedArgument",
                  "RemoveUnusedLoopState"});
    actual = Observe(test, route, fewer, fired);
  }
  return Compare(test, actual, reference);
}

std::string FormatOptimized(const Case& test) {
  RuleCounts fired;
  const absl::StatusOr<GraphSpec> exported = Export(test, {}, fired);
  if (!exported.ok()) return DescribeError(exported.status()) + "\n";
  std::string text = FormatNodes(exported->nodes);
  for (const auto& [name, function] : exported->header.library.functions) {
    absl::StrAppend(&text, "function ", name, "\n", FormatNodes(function->nodes));
  }
  return text;
}

}  // namespace graphopt::random_graphs
