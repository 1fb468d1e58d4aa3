#include "api/collector.h"

#include <algorithm>
#include <source_location>
#include <span>
#include <utility>
#include <vector>

#include "api/internal/collection.h"
#include "graph/link.h"
#include "optimizer/optimizer.h"

namespace graphopt::api {
namespace {

thread_local std::vector<GraphCollector*> collectors;

GraphSpec Placed(FunctionBody body) {
  Endpoints all;
  for (const Node* node : body.graph.nodes()) all.targets.push_back(node->name());
  const std::vector<std::string_view> passes = PassNames();
  Check(Optimize(body.graph, all,
                 {.disabled = {passes.begin(), passes.end()}, .placement = Placement::kSoft})
            .status(),
        std::source_location::current());
  return Unlink(body.graph).value();
}

void PutArgumentsFirstAndResultsLast(GraphSpec& graph) {
  std::ranges::stable_sort(graph.nodes, {}, [](const NodeSpec& node) {
    const int place = node.op == "_Arg" ? 0 : (node.op == "_Retval" ? 2 : 1);
    return std::pair(place, place == 1 ? 0 : node.attrs.Int("index"));
  });
}

}  // namespace

GraphCollector::GraphCollector(Stage stage) : stage_(stage) { collectors.push_back(this); }

GraphCollector::~GraphCollector() { std::erase(collectors, this); }

Collection::Collection(const TracedFunction& function, const Arrays& inputs) {
  if (collectors.empty()) return;
  // Placeholders stand for the inputs before the first variable.
  const auto captures = std::ranges::find(inputs, DType::kResource, &Array::dtype);
  call_ = {.function = function.name,
           .standalone =
               StandaloneGraph(function, {captures, inputs.end()}, /*always_initializes=*/true)};
  for (const Array& argument : std::span(inputs.begin(), captures))
    call_->arguments.push_back(argument.tensor());
}

void Collection::Finish(const std::vector<Tensor>& results, const Callable& callable,
                        absl::FunctionRef<FunctionBody()> body) {
  if (!call_) return;
  call_->results = results;
  for (GraphCollector* collector : collectors) {
    call_->graph = collector->stage_ == GraphCollector::Stage::kPlaced ? Placed(body())
                                                                       : callable.PartitionGraph();
    PutArgumentsFirstAndResultsLast(call_->graph);
    collector->calls_.push_back(*call_);
  }
}

}  // namespace graphopt::api
