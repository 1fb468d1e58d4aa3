#include "tools/golden/traced_run.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "graph/link.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status Execute(TracedRun& run, SessionOptions options) {
  Endpoints endpoints{.fetches = run.spec.fetches, .targets = run.spec.targets};
  std::vector<Tensor> feeds;
  for (const RunSpec::Feed& feed : run.spec.feeds) {
    RETURN_IF_ERROR(WithContext(feed.value.status(), absl::StrCat("feed \"", feed.name, "\"")));
    endpoints.feeds.push_back(feed.name);
    feeds.push_back(*feed.value);
  }
  ASSIGN_OR_RETURN(Graph graph, Link(run.graph));
  options.verify = true;
  Session session(std::move(graph), std::move(options));
  ASSIGN_OR_RETURN(const auto callable, session.Prepare(endpoints));
  ASSIGN_OR_RETURN(run.values, callable->Run(feeds, {.trace = &run.trace}));
  return absl::OkStatus();
}

}  // namespace

TracedRun RunTraced(absl::StatusOr<GraphSpec> graph, RunSpec spec) {
  if (!graph.ok()) return {.status = graph.status(), .spec = std::move(spec)};
  TracedRun run{.graph = *std::move(graph), .spec = std::move(spec)};
  run.status = Execute(
      run, {.disabled = run.spec.disabled, .fast_math = run.spec.fast_math, .jit = run.spec.jit});
  return run;
}

TracedRun RunUnoptimized(const TracedRun& run) {
  TracedRun plain{.graph = run.graph, .spec = run.spec};
  plain.status = Execute(plain, SessionOptions::Unoptimized());
  return plain;
}

}  // namespace graphopt
