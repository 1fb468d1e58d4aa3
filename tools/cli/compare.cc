#include <algorithm>
#include <iostream>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "tools/cli/bind_flag.h"
#include "tools/cli/progress.h"
#include "tools/cli/session_flags.h"
#include "tools/cli/shape_flag.h"
#include "tools/cli/subcommands.h"
#include "tools/cli/verify_flags.h"
#include "tools/verify/baseline.h"

namespace graphopt {
namespace {

constexpr Flag kFeedFlag = {"feed", "TENSOR=IN.npy",
                            "Feed this tensor from a file, in each model that has it."};
constexpr Flag kFetchFlag = {"fetch", "TENSOR", "Compare this tensor."};
constexpr Flag kTargetFlag = {"target", "NODE", "Run this node for its effects on variables."};
constexpr Flag kInitFlag = {"init", "NODE", "Run this node once, first, without feeds."};

// A feed that neither model has is misspelt.
absl::Status CheckFeeds(const Trial& trial, const Graph& first, const Graph& second) {
  for (const auto& [name, value] : trial.feeds) {
    if (!second.ValueNamed(name).ok()) RETURN_IF_ERROR(first.ValueNamed(name).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<Comparison> CompareModels(const Arguments& arguments) {
  ASSIGN_OR_RETURN(VerifyOptions options, VerifyOptionsFrom(arguments, kFeedFlag, kInitFlag));
  ASSIGN_OR_RETURN(const auto shapes, ShapesFrom(arguments));
  Progress progress("loading");
  ASSIGN_OR_RETURN(Graph first, LoadModel(arguments.operands[0]));
  ASSIGN_OR_RETURN(const Graph second, LoadModel(arguments.operands[1]));
  RETURN_IF_ERROR(SetInputShapes(first, shapes));
  ASSIGN_OR_RETURN(auto bindings, BindingsFrom(arguments, first, shapes));
  Trial trial = {.feeds = std::move(options.feeds),
                 .fetches = arguments.All(kFetchFlag),
                 .targets = arguments.All(kTargetFlag),
                 .initializers = options.initializers};
  trial.feeds.merge(bindings);
  RETURN_IF_ERROR(CheckFeeds(trial, first, second));

  progress.Show("comparing");
  ASSIGN_OR_RETURN(const Baseline baseline,
                   Baseline::Record(first, std::move(trial), options.seed, &second));
  const double rounding = std::max(RoundingTolerance(first).share, RoundingTolerance(second).share);
  return baseline.Compare(second, {.share = options.tolerance.value_or(rounding)});
}

absl::Status Compare(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Comparison comparison, CompareModels(arguments));
  if (comparison.difference) {
    std::cout << "The models differ: " << DescribeDifference(comparison) << "\n";
    return ReportedFailure();
  }
  std::cout << "The models agree on " << DescribeAgreement(comparison) << ".\n";
  return absl::OkStatus();
}

}  // namespace

Command CompareCommand() {
  return {
      .name = "compare",
      .operand = "MODEL OTHER",
      .summary = "Check that two models give the same answers.",
      .details =
          "Both run as they are written, on the same feeds. Placeholders without a feed get random "
          "ones. Without --fetch and --target, the results of MODEL's sinks are compared. So are "
          "the variables that both have. It exits 1 if they differ.",
      .flags = {kFeedFlag, kBindFlag, kShapeFlag, kFetchFlag, kTargetFlag, kInitFlag, kSeedFlag,
                kToleranceFlag},
      .examples = R"(
  # On random feeds.
  graphopt compare model.pb small.pb --fetch=logits

  # On one image, and to within a hundredth.
  graphopt compare model.pb small.pb --feed=image=cat.npy --fetch=logits --tolerance=0.01
)",
      .run = Compare,
  };
}

}  // namespace graphopt
