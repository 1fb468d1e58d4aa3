#include "optimizer/optimizer.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "graph/verifier.h"
#include "optimizer/clustering/clustering.h"
#include "optimizer/functions/bodies.h"
#include "optimizer/inputs/inputs.h"
#include "optimizer/passes.h"
#include "optimizer/prune/prune.h"

namespace graphopt {
namespace {

constexpr int kMaxRounds = 16;

struct Passes {
  Pass prune = PrunePass();
  Pass inline_calls = InlinePass();
  Pass strip = StripPass();
  Pass placement = PlacementPass();
  // With `inline_calls`, these run in turn until none of them changes the graph.
  std::vector<Pass> simplifying = {
      IdentitiesPass(), FoldPass(),       CsePass(),    ControlFlowPass(),  ShapesPass(),
      BatchNormPass(),  ArithmeticPass(), LayoutPass(), DependenciesPass(), FunctionsPass()};
  Pass mixed_precision = MixedPrecisionPass();
  Pass weight_storage = WeightStoragePass();
  Pass cpu_fallback = CpuFallbackPass();
  Pass clustering = ClusteringPass();

  static const Passes& Get() {
    static const absl::NoDestructor<Passes> kPasses;
    return *kPasses;
  }

  std::vector<const Pass*> WithRules() const {
    std::vector<const Pass*> passes = {&inline_calls};
    for (const Pass& pass : simplifying) passes.push_back(&pass);
    passes.insert(passes.end(), {&strip, &mixed_precision, &weight_storage});
    return passes;
  }
};

absl::Status CheckNames(const std::set<std::string>& given) {
  if (given.empty()) return absl::OkStatus();
  std::vector<std::string_view> names = PassNames();
  for (const RuleInfo& rule : AllRules()) names.push_back(rule.name);
  for (const std::string& name : given) {
    if (std::ranges::find(names, name) == names.end()) {
      return Invalid("\"", name, "\" is no pass or rule that can be chosen or disabled",
                     DidYouMean(name, names));
    }
  }
  return absl::OkStatus();
}

std::map<std::string, int> CountOps(const Graph& graph) {
  absl::flat_hash_map<const OpDef*, int> by_op;
  for (const Node* node : graph.nodes()) ++by_op[&node->op()];
  std::map<std::string, int> counts;
  for (const auto& [op, count] : by_op) counts[op->name] += count;
  return counts;
}

// The passes over one graph: the main one, or the body of a function.
class Pipeline {
 public:
  Pipeline(Graph& graph, const OptimizerOptions& options, Journal& journal, Bodies& bodies,
           std::string_view function = {})
      : graph_(graph),
        options_(options),
        journal_(journal),
        bodies_(bodies),
        function_(function),
        editor_(graph) {}

  absl::Status RunOnGraph(const Endpoints& endpoints, OptimizerReport& report) && {
    ASSIGN_OR_RETURN(report.kept_sinks, KeepEndpoints(editor_, endpoints, options_));
    RETURN_IF_ERROR(Open());
    RETURN_IF_ERROR(Run(passes_.placement));
    RETURN_IF_ERROR(Rewrite());
    if (options_.placement == Placement::kKeep) RETURN_IF_ERROR(FindCertainError(editor_));
    RETURN_IF_ERROR(Run(passes_.cpu_fallback));  // Late, as rules do not cross devices.
    RETURN_IF_ERROR(Run(passes_.clustering));
    if (options_.placement == Placement::kKeep) ForgetResultShapes(graph_);
    report.passes = std::move(reports_);
    return absl::OkStatus();
  }

  absl::Status RunOnBody(std::span<Node* const> kept, std::map<std::string, int>& rules_fired) && {
    for (const Node* node : kept) editor_.Keep(*node);
    RETURN_IF_ERROR(Open());
    RETURN_IF_ERROR(Rewrite());
    for (const PassReport& report : reports_) {
      for (const auto& [rule, count] : report.rules_fired) rules_fired[rule] += count;
    }
    return absl::OkStatus();
  }

 private:
  struct LastRun {
    int64_t clock = -1;
    int id_limit = 0;
  };

  absl::Status Open() {
    ForgetResultShapes(graph_);
    RETURN_IF_ERROR(Run(passes_.prune));
    const int id_limit = graph_.id_limit();
    RETURN_IF_ERROR(Run(passes_.inline_calls));
    RETURN_IF_ERROR(Run(passes_.strip));
    return graph_.id_limit() == id_limit ? absl::OkStatus() : Run(passes_.prune);
  }

  absl::Status Rewrite() {
    if (options_.extra_rules != nullptr) {
      RETURN_IF_ERROR(Run({"extra", PassLabel::kArithmetic, *options_.extra_rules}));
    }
    RETURN_IF_ERROR(Simplify());
    if (Runs(passes_.mixed_precision)) {
      RETURN_IF_ERROR(Run(passes_.mixed_precision));
      RETURN_IF_ERROR(Simplify());
    }
    RETURN_IF_ERROR(Run(passes_.weight_storage));  // Last, as folding would undo it.
    return Run(passes_.prune);
  }

  absl::Status Simplify() {
    bool changed = true;
    for (int round = 0; changed && round < kMaxRounds && journal_.HasFuel(); ++round) {
      const int64_t start = editor_.clock();
      for (const Pass& pass : passes_.simplifying) RETURN_IF_ERROR(RunIfBehind(pass));
      RETURN_IF_ERROR(RunIfBehind(passes_.inline_calls));
      changed = editor_.clock() != start;
    }
    return absl::OkStatus();
  }

  absl::Status RunIfBehind(const Pass& pass) {
    return last_runs_[pass.name].clock == editor_.clock() ? absl::OkStatus() : Run(pass);
  }

  bool Runs(const Pass& pass) const {
    if (pass.is_asked_for != nullptr) return pass.is_asked_for(options_);
    return std::ranges::any_of(
        pass.rules, [&](const Rule& rule) { return journal_.Enables(pass.name, rule.name); });
  }

  absl::Status Run(const Pass& pass) {
    if (!Runs(pass)) return absl::OkStatus();
    if (options_.on_pass && function_.empty()) options_.on_pass(pass.name);
    PassReport report = {.name = std::string(pass.name), .nodes_before = graph_.size()};
    const auto start = std::chrono::steady_clock::now();
    const LastRun last = last_runs_[pass.name];
    const PassContext context = {pass,         editor_,   options_,           journal_,
                                 bodies_,      function_, report.rules_fired, last.clock,
                                 last.id_limit};
    RETURN_IF_ERROR(pass.run != nullptr ? pass.run(context) : ApplyRules(context));
    editor_.Refine();
    last_runs_[pass.name] = {editor_.clock(), graph_.id_limit()};
    report.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    report.nodes_after = graph_.size();
    // A pass of rules that fired none has left the graph as it was.
    const bool is_unchanged =
        !pass.rules.empty() && pass.run == nullptr && report.rules_fired.empty();
    Record(std::move(report));
    if (!options_.verify || is_unchanged) return absl::OkStatus();
    return WithContext(Verify(graph_), absl::StrCat("after pass ", pass.name));
  }

  // A further run of a pass that changed nothing only adds its time to the last one.
  void Record(PassReport report) {
    const bool changed = !report.rules_fired.empty() || report.nodes_after != report.nodes_before;
    const auto last =
        std::ranges::find(reports_.rbegin(), reports_.rend(), report.name, &PassReport::name);
    if (changed || last == reports_.rend()) {
      reports_.push_back(std::move(report));
    } else {
      last->seconds += report.seconds;
    }
  }

  const Passes& passes_ = Passes::Get();
  Graph& graph_;
  const OptimizerOptions& options_;
  Journal& journal_;
  Bodies& bodies_;
  std::string_view function_;
  Editor editor_;
  absl::flat_hash_map<std::string_view, LastRun> last_runs_;
  std::vector<PassReport> reports_;
};

std::string_view NameOf(Numerics numerics) {
  constexpr std::array<std::string_view, 5> kNames = {"exact", "rounding", "fast-math", "integers",
                                                      "opt-in"};
  return kNames[static_cast<int>(numerics)];
}

}  // namespace

std::vector<std::string_view> PassNames() {
  std::vector<std::string_view> names;
  for (const Pass* pass : Passes::Get().WithRules()) {
    if (pass->is_asked_for == nullptr) names.push_back(pass->name);
  }
  return names;
}

std::vector<RuleInfo> AllRules() {
  std::vector<RuleInfo> rules;
  for (const Pass* pass : Passes::Get().WithRules()) {
    for (const Rule& rule : pass->rules) {
      rules.push_back({pass->name, rule.name, NameOf(rule.numerics), rule.summary});
    }
  }
  return rules;
}

absl::StatusOr<OptimizerReport> Optimize(Graph& graph, const Endpoints& endpoints,
                                         const OptimizerOptions& options) {
  RETURN_IF_ERROR(CheckNames(options.disabled));
  RETURN_IF_ERROR(CheckNames(options.only));
  OptimizerReport report = {.ops_before = CountOps(graph)};
  ASSIGN_OR_RETURN(const Endpoints changed, ChangeInputs(graph, endpoints, options.inputs));
  Journal journal(options, report);
  Bodies bodies(graph.header().library, [](const PassContext& caller, Graph& body,
                                           std::string_view name, std::span<Node* const> kept) {
    return Pipeline(body, caller.options, caller.journal, caller.bodies, name)
        .RunOnBody(kept, caller.rules_fired);
  });
  RETURN_IF_ERROR(Pipeline(graph, options, journal, bodies).RunOnGraph(changed, report));
  graph.Refine();
  const std::map<std::string, int>& last_fired = report.passes.back().rules_fired;
  if (const auto formed = last_fired.find(std::string(kFormCluster)); formed != last_fired.end()) {
    report.clusters = formed->second;
  }
  report.ops_after = CountOps(graph);
  return report;
}

}  // namespace graphopt
