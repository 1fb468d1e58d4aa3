#include <algorithm>
#include <iostream>
#include <map>
#include <span>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "graph/io/graph_file.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "optimizer/optimizer.h"
#include "tools/cli/progress.h"
#include "tools/cli/session_flags.h"
#include "tools/cli/subcommands.h"

namespace graphopt {
namespace {

constexpr Flag kOutputFlag = {
    "output", "FILE", "Write the result here: as text if FILE ends in .pbtxt, else in binary."};
constexpr Flag kFetchFlag = {"fetch", "TENSOR", "Keep this tensor and all that it needs."};
constexpr Flag kTargetFlag = {"target", "NODE", "Keep this node and all that it needs."};
constexpr Flag kFeedFlag = {
    "feed", "TENSOR", "Callers may feed this tensor: keep it, and assume nothing of its value."};
constexpr Flag kClustersFlag = {"clusters", "",
                                "Also form clusters, and record each node's in an attr."};

std::string Counted(size_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

void PrintKeptSinks(std::span<const std::string> sinks) {
  constexpr size_t kMostShown = 20;
  if (sinks.empty()) return;
  std::cout << "No --fetch or --target, so keeping " << Counted(sinks.size(), "sink") << ": "
            << absl::StrJoin(sinks.first(std::min(sinks.size(), kMostShown)), ", ");
  if (sinks.size() > kMostShown) std::cout << " and " << sinks.size() - kMostShown << " more";
  std::cout << "\n\n";
}

void PrintOps(const OptimizerReport& report) {
  struct Counts {
    int before = 0;
    int after = 0;
  };
  std::map<std::string, Counts> by_op;
  for (const auto& [op, count] : report.ops_before) by_op[op].before = count;
  for (const auto& [op, count] : report.ops_after) by_op[op].after = count;
  int width = 12;
  for (const auto& [op, counts] : by_op) width = std::max<int>(width, op.size());

  auto print_row = [&](std::string_view title, Counts counts) {
    const int change = counts.after - counts.before;
    std::cout << absl::StrFormat("%-*s %7d %7d%s\n", width, title, counts.before, counts.after,
                                 change == 0 ? "" : absl::StrFormat(" %+7d", change));
  };
  std::cout << absl::StrFormat("%-*s %7s %7s %7s\n", width, "Op", "Before", "After", "Change");
  Counts total;
  for (const auto& [op, counts] : by_op) {
    print_row(op, counts);
    total.before += counts.before;
    total.after += counts.after;
  }
  print_row("All nodes", total);
}

// One row for each pass, however many rounds it took.
std::vector<PassReport> SumRounds(const std::vector<PassReport>& rounds) {
  std::vector<PassReport> passes;
  for (const PassReport& round : rounds) {
    auto pass = std::ranges::find(passes, round.name, &PassReport::name);
    if (pass == passes.end()) pass = passes.insert(pass, {.name = round.name});
    pass->nodes_before += round.nodes_before;
    pass->nodes_after += round.nodes_after;
    pass->seconds += round.seconds;
    for (const auto& [rule, count] : round.rules_fired) pass->rules_fired[rule] += count;
  }
  return passes;
}

void PrintPasses(const OptimizerReport& report) {
  const std::string heading = absl::StrFormat("%-12s %7s %10s", "Pass", "Nodes", "Time");
  std::cout << "\n" << heading << "  Rules\n";
  for (const PassReport& pass : SumRounds(report.passes)) {
    const int change = pass.nodes_after - pass.nodes_before;
    std::cout << absl::StrFormat("%-12s %7s %7.2f ms", pass.name,
                                 change == 0 ? "0" : absl::StrFormat("%+d", change),
                                 pass.seconds * 1e3);
    std::string before_rule;
    for (const auto& [rule, count] : pass.rules_fired) {
      std::cout << before_rule << "  " << rule << " x" << count;
      before_rule = "\n" + std::string(heading.size(), ' ');
    }
    std::cout << "\n";
  }
}

void WarnOfUnknownOps(const Graph& graph) {
  std::map<std::string_view, const Node*> first_of_op;
  for (const Node* node : graph.nodes()) {
    if (node->Has(Trait::kOpaque)) first_of_op.emplace(node->op().name, node);
  }
  for (const auto& [op, node] : first_of_op) {
    std::cerr << "warning: unknown op \"" << op << "\" of node \"" << node->name()
              << "\" is passed through as it is" << DidYouMean(op, AllOpNames()) << "\n";
  }
}

absl::Status OptimizeFile(const Arguments& arguments) {
  const Endpoints endpoints{.feeds = arguments.All(kFeedFlag),
                            .fetches = arguments.All(kFetchFlag),
                            .targets = arguments.All(kTargetFlag)};
  const OptimizerOptions options{
      .disabled = DisabledNames(arguments),
      .fast_math = arguments.Has(kFastMathFlag),
      .clustering = arguments.Has(kClustersFlag) ? Clustering::kAuto : Clustering::kNone};
  Progress progress("loading");
  ASSIGN_OR_RETURN(Graph loaded, LoadModel(arguments.operands[0]));
  absl::NoDestructor<Graph> graph(std::move(loaded));  // Exit frees it faster.
  progress.Show("optimizing");
  ASSIGN_OR_RETURN(const OptimizerReport report, Optimize(*graph, endpoints, options));

  const std::string output = arguments.Last(kOutputFlag);
  if (!output.empty()) {
    progress.Show("writing");
    ASSIGN_OR_RETURN(GraphSpec unlinked, Unlink(*graph));
    const absl::NoDestructor<GraphSpec> spec(std::move(unlinked));
    RETURN_IF_ERROR(WriteGraphFile(*spec, output));
  }
  progress.End();

  WarnOfUnknownOps(*graph);
  PrintKeptSinks(report.kept_sinks);
  PrintOps(report);
  PrintPasses(report);
  std::cout << "\n";
  if (arguments.Has(kClustersFlag)) {
    std::cout << "Formed " << Counted(report.clusters, "cluster") << ".\n";
  }
  std::cout << (output.empty() ? "No --output, so nothing was written." : "Wrote " + output)
            << "\n";
  return absl::OkStatus();
}

}  // namespace

Command OptimizeCommand() {
  return {
      .name = "optimize",
      .operand = "MODEL",
      .summary = "Rewrite a graph into a simpler one that TensorFlow loads.",
      .details =
          "MODEL is a binary or text GraphDef. TENSOR is node:port, or node for port 0. Fed, "
          "fetched and target names survive. Without --fetch and --target, the graph's sinks "
          "do. Without --output, it only reports.",
      .flags = {kOutputFlag, kFetchFlag, kTargetFlag, kFeedFlag, kClustersFlag, kDisableFlag,
                kFastMathFlag},
      .examples = R"(
  # See what would change, and what the graph's sinks are called.
  graphopt optimize model.pb

  # Keep only what computes the logits from the image.
  graphopt optimize model.pb --feed=image --fetch=logits --output=small.pb

  # Leave batch norms alone, and write text.
  graphopt optimize model.pb --fetch=logits --disable=batch_norm --output=small.pbtxt
)",
      .run = OptimizeFile,
  };
}

}  // namespace graphopt
