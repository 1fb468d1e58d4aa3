#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "executor/session.h"
#include "glog/logging.h"
#include "graph/graph.h"
#include "graph/io/graph_file.h"
#include "graph/io/graph_proto.h"
#include "graph/link.h"
#include "optimizer/optimizer.h"
#include "tests/fuzz/targets.h"

namespace graphopt {
namespace {

absl::StatusOr<Graph> Import(std::string_view input) {
  absl::StatusOr<GraphSpec> spec = ParseGraphFile(input);
  return spec.ok() ? Link(*std::move(spec)) : spec.status();
}

// INTERNAL says that graphopt is at fault, but for the one case that follows TensorFlow's code.
void CheckNotInternal(const absl::Status& status) {
  for (const std::string_view op : {"TruncateDiv", "TruncateMod"}) {
    if (absl::StrContains(status.message(), absl::StrCat("(", op, "): Integer division"))) return;
  }
  CHECK(!absl::IsInternal(status)) << status;
}

// A step for each node that nothing uses, in the order of the file, so that state builds up.
std::vector<Endpoints> StepsOf(const Graph& graph) {
  constexpr size_t kMostSteps = 12;
  std::vector<Endpoints> steps;
  for (const Node* node : graph.nodes()) {
    if (!node->uses().empty() || !node->control_users().empty() || node->Is("Const")) continue;
    Endpoints& step = steps.emplace_back();
    (node->num_outputs() > 0 ? step.fetches : step.targets).push_back(node->name());
  }
  steps.resize(std::min(steps.size(), kMostSteps));
  return steps;
}

void RunSteps(const Graph& graph, SessionOptions options, bool feeds_placeholders) {
  std::vector<std::string> names;
  std::vector<Tensor> feeds;
  for (const Node* node : graph.nodes()) {
    if (!feeds_placeholders || !node->Is("Const") || !node->name().starts_with("Placeholder")) {
      continue;
    }
    if (!node->type().constant.valid()) return;
    names.push_back(node->name());
    feeds.push_back(node->type().constant);
  }
  int turns_left = 200;  // Ends an endless loop.
  const RunOptions run_options = {.interruption = [&] {
    return --turns_left > 0 ? absl::OkStatus() : absl::CancelledError("too long");
  }};
  Session session(graph.Clone(), std::move(options));
  for (Endpoints& step : StepsOf(graph)) {
    step.feeds = names;
    const auto callable = session.Prepare(step);
    CheckNotInternal(callable.ok() ? (*callable)->Run(feeds, run_options).status()
                                   : callable.status());
  }
}

}  // namespace

void FuzzGraphImport(std::string_view input) {
  absl::StatusOr<Graph> graph = Import(input);
  if (!graph.ok()) return;
  const absl::Status optimized = Optimize(*graph, {}, {.verify = true}).status();
  CheckNotInternal(optimized);
  if (!optimized.ok()) return;
  tensorflow::GraphDef proto;
  GraphToProto(Unlink(*graph).value(), proto);
  const absl::Status linked = Link(TakeGraph(proto).value()).status();
  CHECK(linked.ok()) << linked;
}

void FuzzKernels(std::string_view input) {
  const absl::StatusOr<Graph> graph = Import(input);
  if (!graph.ok()) return;
  // One way for each input, and the slow ones seldom.
  const uint32_t way = static_cast<uint32_t>(absl::ComputeCrc32c(input)) % 32;
  if (way == 0) {
    RunSteps(*graph, {.jit = Jit::kAlways}, /*feeds_placeholders=*/true);
  } else if (way < 8) {
    RunSteps(*graph, {.verify = true, .jit = Jit::kOff}, /*feeds_placeholders=*/way < 4);
  } else {
    RunSteps(*graph, SessionOptions::Unoptimized(), /*feeds_placeholders=*/way < 20);
  }
}

}  // namespace graphopt
