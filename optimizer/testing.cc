#include "optimizer/testing.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/io/notation.h"
#include "graph/link.h"

namespace graphopt {

GraphSpec ParseOrDie(std::string_view text) { return ParseNotation(text).value(); }

Graph LinkOrDie(GraphSpec spec) { return Link(std::move(spec)).value(); }

std::vector<std::string> Lines(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Node* node : graph.nodes()) {
    const NodeSpec spec = Unlink(*node);
    lines.push_back(
        absl::StrCat(spec.name, " = ", spec.op, "(", absl::StrJoin(spec.inputs, ", "), ")"));
  }
  return lines;
}

std::vector<std::string> Optimized(Graph& graph, const Endpoints& endpoints,
                                   OptimizerOptions options) {
  options.verify = true;
  const absl::Status status = Optimize(graph, endpoints, options).status();
  return status.ok() ? Lines(graph) : std::vector{status.ToString()};
}

std::vector<std::string> Optimized(std::string_view text, const Endpoints& endpoints,
                                   OptimizerOptions options) {
  Graph graph = GraphOf(text);
  return Optimized(graph, endpoints, std::move(options));
}

}  // namespace graphopt
