#include "optimizer/optimizer.h"

#include <algorithm>
#include <chrono>

#include "absl/base/no_destructor.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "graph/verifier.h"
#include "optimizer/arithmetic/arithmetic.h"
#include "optimizer/batch_norm/batch_norm.h"
#include "optimizer/clustering/clustering.h"
#include "optimizer/cse/cse.h"
#include "optimizer/dependencies/dependencies.h"
#include "optimizer/engine/pass.h"
#include "optimizer/fold/fold.h"
#include "optimizer/identities/identities.h"
#include "optimizer/inline/inline.h"
#include "optimizer/placement/placement.h"
#include "optimizer/prune/prune.h"

namespace graphopt {
namespace {

constexpr int kMaxRounds = 10;
constexpr std::string_view kInlinePass = "inline";

// Either a function over the whole graph, or rules for the worklist.
struct Pass {
  std::string_view name;
  absl::Status (*run)(const PassContext&) = nullptr;
  PassLabel label = PassLabel::kDependency;
  Rules rules;
};

// These run in turn until none of them changes the graph.
const std::vector<Pass>& SimplifyingPasses() {
  static const absl::NoDestructor<std::vector<Pass>> kPasses(std::vector<Pass>{
      {.name = "identities", .label = PassLabel::kDependency, .rules = IdentityRules()},
      {.name = "fold", .label = PassLabel::kFolding, .rules = FoldingRules()},
      {.name = "cse", .run = MergeDuplicates},
      {.name = "arithmetic", .label = PassLabel::kArithmetic, .rules = ArithmeticRules()},
      {.name = "batch_norm", .label = PassLabel::kBatchNorm, .rules = BatchNormRules()},
      {.name = "dependencies", .label = PassLabel::kDependency, .rules = DependencyRules()},
  });
  return *kPasses;
}

absl::Status CheckDisabledNames(const OptimizerOptions& options) {
  std::vector<std::string_view> names = PassNames();
  std::ranges::copy(RuleNames(), std::back_inserter(names));
  for (const std::string& name : options.disabled) {
    if (std::ranges::find(names, name) == names.end()) {
      return Invalid("\"", name, "\" is no pass or rule that can be disabled",
                     DidYouMean(name, names));
    }
  }
  return absl::OkStatus();
}

std::map<std::string, int> CountOps(const Graph& graph) {
  std::map<std::string, int> counts;
  for (const Node* node : graph.nodes()) ++counts[node->op().name];
  return counts;
}

class Pipeline {
 public:
  Pipeline(Graph& graph, const OptimizerOptions& options)
      : graph_(graph), options_(options), editor_(graph) {}

  absl::StatusOr<OptimizerReport> Run(const Endpoints& endpoints) && {
    const Pass prune = {.name = "prune", .run = Prune};
    report_.ops_before = CountOps(graph_);
    ASSIGN_OR_RETURN(report_.kept_sinks, KeepEndpoints(editor_, endpoints, options_));
    RETURN_IF_ERROR(RunPass(prune));
    RETURN_IF_ERROR(RunPass({.name = kInlinePass, .run = InlineCalls}));
    RETURN_IF_ERROR(RunPass(prune));
    if (options_.placement != Placement::kKeep) {
      RETURN_IF_ERROR(RunPass({.name = "placement", .run = Place}));
    }
    RETURN_IF_ERROR(Simplify());
    RETURN_IF_ERROR(RunPass(prune));
    if (options_.placement == Placement::kKeep) RETURN_IF_ERROR(FindCertainError(editor_));
    if (options_.clustering != Clustering::kNone) {
      RETURN_IF_ERROR(RunPass({.name = "clustering", .run = Cluster}));
      for (const auto& [rule, count] : report_.passes.back().rules_fired) {
        if (rule == kFormCluster) report_.clusters = count;
      }
    }
    report_.ops_after = CountOps(graph_);
    return std::move(report_);
  }

 private:
  absl::Status Simplify() {
    const std::vector<Pass>& passes = SimplifyingPasses();
    // Passes in a row that have nothing left to do. One that just ran has reached its fixed point.
    size_t settled = 0;
    for (size_t turn = 0; turn < kMaxRounds * passes.size() && settled < passes.size(); ++turn) {
      const int changes_before = changes_;
      RETURN_IF_ERROR(RunPass(passes[turn % passes.size()]));
      settled = changes_ == changes_before ? settled + 1 : 1;
    }
    return absl::OkStatus();
  }

  absl::Status RunPass(const Pass& pass) {
    PassReport report = {.name = std::string(pass.name), .nodes_before = graph_.size()};
    if (options_.disabled.contains(report.name)) return absl::OkStatus();
    const auto start = std::chrono::steady_clock::now();
    const PassContext context = {editor_, options_, report.rules_fired};
    RETURN_IF_ERROR(pass.run != nullptr ? pass.run(context)
                                        : ApplyRules(context, pass.label, pass.rules));
    graph_.Refine();
    report.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    report.nodes_after = graph_.size();
    Record(std::move(report));
    if (!options_.verify) return absl::OkStatus();
    return WithContext(Verify(graph_), absl::StrCat("after pass ", pass.name));
  }

  // A further run of a pass that changed nothing only adds its time to the last one.
  void Record(PassReport report) {
    const bool changed = !report.rules_fired.empty() || report.nodes_after != report.nodes_before;
    if (changed) ++changes_;
    const auto last = std::ranges::find(report_.passes.rbegin(), report_.passes.rend(), report.name,
                                        &PassReport::name);
    if (changed || last == report_.passes.rend()) {
      report_.passes.push_back(std::move(report));
    } else {
      last->seconds += report.seconds;
    }
  }

  Graph& graph_;
  const OptimizerOptions& options_;
  Editor editor_;
  OptimizerReport report_;
  int changes_ = 0;
};

}  // namespace

std::vector<std::string_view> PassNames() {
  std::vector<std::string_view> names = {kInlinePass};
  for (const Pass& pass : SimplifyingPasses()) names.push_back(pass.name);
  return names;
}

std::vector<std::string_view> RuleNames() {
  std::vector<std::string_view> names;
  for (const Pass& pass : SimplifyingPasses()) {
    for (const Rule& rule : pass.rules) names.push_back(rule.name);
  }
  return names;
}

absl::StatusOr<OptimizerReport> Optimize(Graph& graph, const Endpoints& endpoints,
                                         const OptimizerOptions& options) {
  RETURN_IF_ERROR(CheckDisabledNames(options));
  return Pipeline(graph, options).Run(endpoints);
}

}  // namespace graphopt
