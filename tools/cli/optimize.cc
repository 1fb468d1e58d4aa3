#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <iostream>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "graph/io/graph_file.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "optimizer/optimizer.h"
#include "tools/cli/bind_flag.h"
#include "tools/cli/block_pool.h"
#include "tools/cli/explain.h"
#include "tools/cli/heap.h"
#include "tools/cli/model_flags.h"
#include "tools/cli/output_files.h"
#include "tools/cli/pass_tables.h"
#include "tools/cli/progress.h"
#include "tools/cli/report_flag.h"
#include "tools/cli/session_flags.h"
#include "tools/cli/shape_flag.h"
#include "tools/cli/subcommands.h"
#include "tools/cli/table.h"
#include "tools/cli/verify_flags.h"
#include "tools/report/report.h"
#include "tools/verify/verify.h"

namespace graphopt {
namespace {

constexpr Flag kOutputFlag = {
    "output", "FILE",
    "Write the result here: as text if FILE ends in .pbtxt, else in binary. A SavedModel becomes a "
    "folder, unless FILE ends in .pb or .pbtxt."};
constexpr Flag kFetchFlag = {"fetch", "TENSOR", "Keep this tensor and all that it needs."};
constexpr Flag kTargetFlag = {"target", "NODE", "Keep this node and all that it needs."};
constexpr Flag kInitFlag = {"init", "NODE", "Keep this node too. --verify runs it first."};
constexpr Flag kFeedFlag = {"feed", "TENSOR[=IN.npy]",
                            "Callers may feed this tensor: keep it, and assume nothing of its "
                            "value. --verify feeds it from the file."};
constexpr Flag kInputFlag = {"input", "TENSOR",
                             "Make this tensor a placeholder, and drop what computed it."};
constexpr Flag kClustersFlag = {"clusters", "",
                                "Also form clusters, and record each node's in an attr."};
constexpr Flag kMixedPrecisionFlag = {"mixed-precision", "float16|bfloat16",
                                      "Compute products and convolutions in 16 bits."};
constexpr Flag kWeightsFlag = {"weights", "int8|float16|bfloat16",
                               "Store large weights in fewer bits."};
constexpr Flag kStripFlag = {"strip", "debug,devices",
                             "Drop assertions, checks and prints, or devices, or both."};
constexpr Flag kExplainFlag = {
    "explain", "[NODE]", "Say which rules changed this node or any, and which declined and why."};
constexpr Flag kVerifyFlag = {"verify", "",
                              "Run the graph before and after. If they differ, name the rule and "
                              "write nothing. Placeholders without a file get random feeds."};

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

absl::Status CheckCombination(const Arguments& arguments, const VerifyOptions& verify) {
  if (arguments.Has(kInitFlag) && !arguments.Has(kFetchFlag) && !arguments.Has(kTargetFlag)) {
    return UsageError("--init needs a --fetch or a --target");
  }
  if (arguments.Has(kReportFlag) &&
      std::filesystem::path(arguments.Last(kReportFlag)).lexically_normal() ==
          std::filesystem::path(arguments.Last(kOutputFlag)).lexically_normal()) {
    return UsageError("--report and --output name the same file");
  }
  if (arguments.Has(kVerifyFlag)) return absl::OkStatus();
  if (arguments.Has(kSeedFlag) || arguments.Has(kToleranceFlag)) {
    return UsageError("--seed and --tolerance need --verify");
  }
  if (verify.feeds.empty() || arguments.Has(kReportFlag)) return absl::OkStatus();
  return UsageError("a file in --feed needs --verify or --report");
}

Endpoints EndpointsFrom(const Arguments& arguments) {
  Endpoints endpoints = {.feeds = arguments.All(kFeedFlag),
                         .fetches = arguments.All(kFetchFlag),
                         .targets = arguments.All(kTargetFlag)};
  for (std::string& feed : endpoints.feeds) feed.resize(std::min(feed.find('='), feed.size()));
  std::ranges::copy(arguments.All(kInitFlag), std::back_inserter(endpoints.targets));
  return endpoints;
}

DType NarrowDType(std::string_view choice) {
  if (choice.empty()) return DType::kUnknown;
  if (choice == "int8") return DType::kInt8;
  return choice == "float16" ? DType::kHalf : DType::kBFloat16;
}

// All but the values of --bind, which only the graph can give a dtype.
absl::StatusOr<OptimizerOptions> OptionsFrom(const Arguments& arguments) {
  std::set<std::string> stripped = NamesIn(arguments, kStripFlag);
  OptimizerOptions options = {
      .only = NamesIn(arguments, kPassesFlag),
      .disabled = NamesIn(arguments, kDisableFlag),
      .fast_math = arguments.Has(kFastMathFlag),
      .clustering = arguments.Has(kClustersFlag) ? Clustering::kAuto : Clustering::kNone,
      .mixed_precision = NarrowDType(arguments.Last(kMixedPrecisionFlag)),
      .weight_storage = NarrowDType(arguments.Last(kWeightsFlag)),
      .strip_debug = stripped.erase("debug") > 0,
      .strip_devices = stripped.erase("devices") > 0,
      .explain = arguments.Has(kExplainFlag) || arguments.Has(kReportFlag)};
  if (!stripped.empty()) {
    constexpr std::array<std::string_view, 2> kChoices = {"debug", "devices"};
    return UsageError(absl::StrCat("--strip takes debug, devices or both, not \"",
                                   *stripped.begin(), "\"",
                                   DidYouMean(*stripped.begin(), kChoices)));
  }
  ASSIGN_OR_RETURN(options.inputs.shapes, ShapesFrom(arguments));
  for (const std::string& tensor : arguments.All(kInputFlag)) {
    options.inputs.cuts.insert(TensorName::Parse(tensor).ToString());
  }
  return options;
}

absl::Status CheckBindings(const InputChanges& inputs, const VerifyOptions& verify) {
  for (const auto& [name, value] : inputs.values) {
    if (inputs.cuts.contains(name) || verify.feeds.contains(name)) {
      return UsageError(
          absl::StrCat("\"", name, "\" is bound, so it can be no input and take no file"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Explanations(const Arguments& arguments,
                                         const Optimization& optimization) {
  std::string text;
  for (const std::string& node : arguments.All(kExplainFlag)) {
    ASSIGN_OR_RETURN(const std::string part, node.empty() ? ExplainAll(optimization.report)
                                                          : ExplainNode(optimization, node));
    absl::StrAppend(&text, part, "\n");
  }
  return text;
}

absl::Status WrongAnswers(const Optimization& optimization, const Verification& verdict) {
  std::string message = "the optimized graph gives other answers, so nothing was written\n  " +
                        DescribeDifference(verdict.comparison);
  if (verdict.culprit) {
    absl::StrAppend(&message, "\n  since rewrite ", verdict.culprit_number, " of ",
                    optimization.report.rewrites, ": ", DescribeEvent(*verdict.culprit),
                    "\n  hint: --disable=", verdict.culprit->rule, " leaves that rule out");
  } else {
    message += "\n  it does so before any rule has fired, so runs of this graph may not repeat";
  }
  return absl::FailedPreconditionError(message);
}

bool NamesGraphFile(std::string_view path) {
  return NamesTextFile(path) || absl::EndsWithIgnoreCase(path, ".pb");
}

absl::Status WriteResult(const FrozenModel& model, const Graph& graph, const std::string& path) {
  ASSIGN_OR_RETURN(GraphSpec unlinked, Unlink(graph));
  if (model.file.kind == ModelFile::Kind::kSavedModel && !NamesGraphFile(path))
    return WriteFrozenModel(model, std::move(unlinked), path);
  if (!model.holders.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot write ", path,
                     " as a GraphDef: ", DescribeNode(model.holders[0].node, model.holders[0].op),
                     " keeps state, as it is written, is a table, or is past 2 GB of weights"));
  }
  GiveAssetsTheirPaths(model, unlinked);
  const absl::NoDestructor<GraphSpec> spec(std::move(unlinked));
  return WriteGraphFile(*spec, path);
}

// The graph and the page: all that are asked for, or none. The page has the times of `trial`.
absl::Status WriteFiles(const Arguments& arguments, const FrozenModel& model,
                        const Optimization& optimization, const std::optional<Trial>& trial) {
  std::vector<OutputFile> files;
  if (arguments.Has(kOutputFlag)) {
    std::string path = arguments.Last(kOutputFlag);
    if (model.file.kind == ModelFile::Kind::kSavedModel && path.size() > 1 && path.ends_with('/'))
      path.pop_back();
    files.push_back(
        {path, std::bind_front(WriteResult, std::cref(model), std::cref(optimization.after))});
  }
  if (!arguments.Has(kReportFlag)) {
    return files.empty() ? absl::OkStatus() : files[0].write(files[0].path);
  }
  ReportOptions page = {.title = arguments.operands[0]};
  if (trial) {
    ASSIGN_OR_RETURN(page.seconds_by_node, SecondsByNode(optimization, *trial));
  }
  files.push_back({arguments.Last(kReportFlag), [&](const std::string& path) {
                     return WriteReport(path, optimization.before, optimization.after,
                                        optimization.report, page);
                   }});
  return WriteOutputFiles(files);
}

// Explains, verifies, writes and prints, as the flags ask.
absl::Status Conclude(const Arguments& arguments, const FrozenModel& model,
                      const Optimization& optimization, const VerifyOptions& verify,
                      Progress& progress) {
  ASSIGN_OR_RETURN(std::string notes, Explanations(arguments, optimization));
  if (arguments.Has(kClustersFlag)) {
    absl::StrAppend(&notes, "Formed ", Counted(optimization.report.clusters, "cluster"), ".\n");
  }
  std::optional<Trial> trial;
  if (arguments.Has(kVerifyFlag)) {
    progress.Show("verifying");
    ASSIGN_OR_RETURN(Verification verdict, VerifyOptimization(optimization, verify));
    if (verdict.comparison.difference) return WrongAnswers(optimization, verdict);
    absl::StrAppend(&notes, "Verified ", DescribeAgreement(verdict.comparison), ".\n");
    trial = std::move(verdict.trial);
  } else if (!verify.feeds.empty()) {
    progress.Show("running");
    ASSIGN_OR_RETURN(const Baseline baseline, RecordBaseline(optimization, verify));
    trial = baseline.trial();
  }
  progress.Show("writing");
  RETURN_IF_ERROR(WriteFiles(arguments, model, optimization, trial));
  progress.End();

  WarnOfUnknownOps(optimization.after);
  PrintPassTables(optimization.report);
  std::cout << "\n" << notes;
  if (arguments.Has(kReportFlag)) std::cout << "Wrote " << arguments.Last(kReportFlag) << "\n";
  if (arguments.Has(kOutputFlag)) {
    std::cout << "Wrote " << arguments.Last(kOutputFlag) << "\n";
    if (NamesGraphFile(arguments.Last(kOutputFlag)) && !model.file.init_node.empty()) {
      std::cout << "Its init op must run first, as with --init=" << model.file.init_node << "\n";
    }
  } else if (!arguments.Has(kReportFlag)) {
    std::cout << "No --output, so nothing was written.\n";
  }
  return absl::OkStatus();
}

absl::Status OptimizeFile(const Arguments& arguments) {
  ASSIGN_OR_RETURN(OptimizerOptions options, OptionsFrom(arguments));
  ASSIGN_OR_RETURN(VerifyOptions verify, VerifyOptionsFrom(arguments, kFeedFlag, kInitFlag));
  RETURN_IF_ERROR(CheckCombination(arguments, verify));

  block_pool::Start();
  Progress progress("loading");
  std::error_code no_size;
  const size_t file_bytes = std::filesystem::file_size(arguments.operands[0], no_size);
  if (!no_size) PrepareHeap(file_bytes);
  const Keep keep = NamesGraphFile(arguments.Last(kOutputFlag)) ? Keep::kSignatureIfNoOther
                                                                : Keep::kAllSignatures;
  ASSIGN_OR_RETURN(LoadedModel model,
                   LoadModel(arguments, arguments.operands[0], EndpointsFrom(arguments), keep));
  if (!model.frozen.file.checkpoint.empty())
    return UsageError("to freeze a model without signatures, give a --fetch or a --target");
  const Endpoints endpoints = model.frozen.WithLoading(model.endpoints);
  options.inputs.shapes = model.ByInput(options.inputs.shapes);
  verify.feeds = model.ByInput(verify.feeds);
  verify.loading = model.loading();
  absl::NoDestructor<Graph> graph(std::move(model.graph));  // Exit frees it faster.
  ASSIGN_OR_RETURN(options.inputs.values, BindingsFrom(arguments, *graph, options.inputs.shapes));
  RETURN_IF_ERROR(CheckBindings(options.inputs, verify));
  const bool looks_back = options.explain || arguments.Has(kVerifyFlag);
  const Graph before = looks_back ? graph->Clone() : Graph();

  options.on_pass = [&](std::string_view pass) {
    progress.Show(absl::StrCat("optimizing: ", pass));
  };
  ASSIGN_OR_RETURN(const OptimizerReport report, Optimize(*graph, endpoints, options));
  return Conclude(arguments, model.frozen, {before, endpoints, options, *graph, report}, verify,
                  progress);
}

}  // namespace

Command OptimizeCommand() {
  return {
      .name = "optimize",
      .operand = "MODEL",
      .summary = "Rewrite a graph into a simpler one that TensorFlow loads.",
      .details =
          "MODEL is a GraphDef, a MetaGraphDef or a SavedModel's folder. Variables that are only "
          "read become constants. TENSOR is node:port, or node for port 0. Fed, "
          "fetched and target names survive. Without --fetch and --target, the graph's sinks "
          "do. Without --output, it only reports.",
      .flags = WithModelFlags({kOutputFlag,         kFetchFlag,   kTargetFlag,   kInitFlag,
                               kFeedFlag,           kInputFlag,   kBindFlag,     kShapeFlag,
                               kPassesFlag,         kDisableFlag, kFastMathFlag, kClustersFlag,
                               kMixedPrecisionFlag, kWeightsFlag, kStripFlag,    kExplainFlag,
                               kReportFlag,         kVerifyFlag,  kSeedFlag,     kToleranceFlag}),
      .examples = R"(
  # See what would change, and what the graph's sinks are called.
  graphopt optimize model.pb

  # Keep only what computes the logits from the image, and check the answers.
  graphopt optimize model.pb --feed=image --fetch=logits --verify --output=small.pb

  # A SavedModel keeps all its signatures.
  graphopt optimize export/1 --output=optimized/1

  # Make a model for inference on one image, with a quarter of the size.
  graphopt optimize model.pb --fetch=logits --bind=is_training=false --shape=image=1,224,224,3 \
      --weights=int8 --strip=debug,devices --output=small.pb

  # What became of a node, and why?
  graphopt optimize model.pb --fetch=logits --clusters --explain=head/dense/MatMul

  # Leave batch norms alone, and write text.
  graphopt optimize model.pb --fetch=logits --disable=batch_norm --output=small.pbtxt
)",
      .run = OptimizeFile,
  };
}

}  // namespace graphopt
