#include "tools/verify/verify.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/names.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

struct Stage {
  Graph graph;
  OptimizerReport report;
};

absl::StatusOr<Stage> StageAfter(const Optimization& optimization, int64_t rewrites) {
  OptimizerOptions options = optimization.options;
  options.max_rewrites = rewrites;
  options.explain = true;
  options.on_pass = nullptr;
  Stage stage = {.graph = optimization.before.Clone()};
  ASSIGN_OR_RETURN(stage.report, Optimize(stage.graph, optimization.endpoints, options));
  return stage;
}

// What the tensor is called once the inputs have been changed.
absl::StatusOr<std::string> NewName(const Optimization& optimization, std::string_view tensor) {
  ASSIGN_OR_RETURN(const Value value, optimization.before.ValueNamed(tensor));
  auto is_it = [&](std::string_view name) {
    return TensorName::Parse(name).ToString() == value.name();
  };
  const InputChanges& changes = optimization.options.inputs;
  const bool is_replaced = std::ranges::any_of(changes.cuts, is_it) ||
                           std::ranges::any_of(std::views::keys(changes.values), is_it);
  return is_replaced ? NameAfterCut(optimization.before, tensor) : value.name();
}

absl::StatusOr<Trial> TrialFor(const Optimization& optimization, const VerifyOptions& options) {
  Trial trial = {.initializers = options.initializers, .loading = options.loading};
  for (const auto& [tensor, value] : options.feeds) {
    ASSIGN_OR_RETURN(const std::string name, NewName(optimization, tensor));
    trial.feeds[name] = value;
  }
  for (const std::string& tensor : optimization.endpoints.fetches) {
    ASSIGN_OR_RETURN(trial.fetches.emplace_back(), NewName(optimization, tensor));
  }
  for (const std::string& target : optimization.endpoints.targets) {
    if (std::ranges::count(trial.initializers, target) +
            std::ranges::count(trial.loading.nodes, target) ==
        0)
      trial.targets.push_back(target);
  }
  return trial;
}

std::optional<Event> NthRewrite(const OptimizerReport& report, int64_t number) {
  for (const Event& event : report.events) {
    if (event.fired && --number == 0) return event;
  }
  return std::nullopt;
}

// The rewrites up to a limit are the same whatever the limit, so halving finds one that matters.
absl::Status Bisect(const Optimization& optimization, const Baseline& baseline,
                    Verification& verdict) {
  int64_t good = -1;
  int64_t bad = optimization.report.rewrites;
  while (bad - good > 1) {
    const int64_t middle = good + ((bad - good) / 2);
    ASSIGN_OR_RETURN(const Stage stage, StageAfter(optimization, middle));
    Comparison comparison = baseline.Compare(stage.graph, verdict.comparison.tolerance);
    if (comparison.difference) {
      bad = middle;
      verdict.comparison = std::move(comparison);
    } else {
      good = middle;
    }
  }
  ASSIGN_OR_RETURN(const Stage stage, StageAfter(optimization, bad));
  verdict.culprit = NthRewrite(stage.report, bad);
  verdict.culprit_number = bad;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Baseline> RecordBaseline(const Optimization& optimization,
                                        const VerifyOptions& options) {
  ASSIGN_OR_RETURN(Trial trial, TrialFor(optimization, options));
  const InputChanges& changes = optimization.options.inputs;
  if (changes.values.empty() && changes.shapes.empty() && changes.cuts.empty()) {
    return Baseline::Record(optimization.before, std::move(trial), options.seed);
  }
  ASSIGN_OR_RETURN(const Stage changed, StageAfter(optimization, 0));
  return Baseline::Record(changed.graph, std::move(trial), options.seed);
}

absl::StatusOr<Verification> VerifyOptimization(const Optimization& optimization,
                                                const VerifyOptions& options) {
  ASSIGN_OR_RETURN(const Baseline baseline, RecordBaseline(optimization, options));
  Tolerance tolerance =
      ToleranceAfter(optimization.before, optimization.options, optimization.report);
  tolerance.share = options.tolerance.value_or(tolerance.share);
  Verification verdict = {.trial = baseline.trial(),
                          .comparison = baseline.Compare(optimization.after, tolerance)};
  if (verdict.comparison.difference) RETURN_IF_ERROR(Bisect(optimization, baseline, verdict));
  return verdict;
}

}  // namespace graphopt
