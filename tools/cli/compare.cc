#include <algorithm>
#include <iostream>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "tools/cli/bind_flag.h"
#include "tools/cli/model_flags.h"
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

// Where both have an asset, both read the first's.
absl::StatusOr<Loading> LoadingOfBoth(const LoadedModel& first, const LoadedModel& second) {
  Loading both = first.loading();
  Loading more = second.loading();
  for (const std::string& node : more.nodes) {
    if (std::ranges::count(both.nodes, node) == 0) both.nodes.push_back(node);
  }
  both.feeds.merge(more.feeds);
  RETURN_IF_ERROR(AddFilesOf(second.frozen.file, both.files));
  return both;
}

absl::StatusOr<Comparison> CompareModels(const Arguments& arguments) {
  ASSIGN_OR_RETURN(VerifyOptions options, VerifyOptionsFrom(arguments, kFeedFlag, kInitFlag));
  ASSIGN_OR_RETURN(auto shapes, ShapesFrom(arguments));
  Progress progress("loading");
  Endpoints asked = {.fetches = arguments.All(kFetchFlag), .targets = arguments.All(kTargetFlag)};
  std::ranges::copy(options.initializers, std::back_inserter(asked.targets));
  ASSIGN_OR_RETURN(LoadedModel model, LoadModel(arguments, arguments.operands[0], asked));
  ASSIGN_OR_RETURN(const LoadedModel other, LoadModel(arguments, arguments.operands[1], asked));
  Graph& first = model.graph;
  const Graph& second = other.graph;
  shapes = model.ByInput(shapes);
  RETURN_IF_ERROR(SetInputShapes(first, shapes));
  ASSIGN_OR_RETURN(auto bindings, BindingsFrom(arguments, first, shapes));
  Trial trial = {.feeds = model.ByInput(options.feeds),
                 .fetches = model.endpoints.fetches,
                 .targets = model.endpoints.targets,
                 .initializers = options.initializers};
  trial.targets.resize(trial.targets.size() - options.initializers.size());
  ASSIGN_OR_RETURN(trial.loading, LoadingOfBoth(model, other));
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
      .flags = WithModelFlags({kFeedFlag, kBindFlag, kShapeFlag, kFetchFlag, kTargetFlag, kInitFlag,
                               kSeedFlag, kToleranceFlag}),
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
