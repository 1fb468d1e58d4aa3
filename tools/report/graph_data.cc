#include "tools/report/graph_data.h"

#include <deque>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "tools/cost/called_bodies.h"
#include "tools/cost/node_cost.h"
#include "tools/report/attr_text.h"

namespace graphopt {
namespace {

class NodeColumns {
 public:
  NodeColumns(const Graph& graph, std::vector<Node*> order, StringTable& strings)
      : order_(std::move(order)), places_(graph.id_limit()), strings_(strings) {}

  Json ToJson() && {
    int place = 0;
    for (const Node* node : order_) places_[node->id()] = place++;
    auto column = [&](auto of_node) {
      return Json::ArrayOf(order_, [&](const Node* node) { return of_node(*node); });
    };
    auto texts = [&](auto of_node) {
      return column([&](const Node& node) { return strings_.Add(of_node(node)); });
    };
    return Json::Object({
        {"name", texts([](const Node& node) { return node.name(); })},
        {"op", texts([](const Node& node) { return node.op().name; })},
        {"device", texts([](const Node& node) { return node.device; })},
        {"cluster", texts([](const Node& node) { return node.attrs().String(kClusterAttr); })},
        {"error", texts([](const Node& node) { return node.shape_error().message(); })},
        {"types", column([&](const Node& node) { return Types(node); })},
        {"inputs", column([&](const Node& node) { return Inputs(node); })},
        {"controls", column([&](const Node& node) { return Controls(node); })},
        {"attrs", column([&](const Node& node) { return Attrs(node); })},
        {"callees", column([&](const Node& node) { return Callees(node); })},
        {"flops", column(Flops)},
    });
  }

 private:
  Json PlaceOf(const Node* node) const { return Json::Integer(places_[node->id()]); }

  Json Types(const Node& node) {
    std::vector<std::string> types(node.num_outputs());
    for (int port = 0; port < node.num_outputs(); ++port) {
      types[port] = absl::StrCat(node.type(port));
    }
    return strings_.AddAll(types);
  }

  Json Inputs(const Node& node) const {
    return Json::ArrayOf(node.inputs(), [&](Value input) {
      return Json::Array({PlaceOf(input.node), Json::Integer(input.port)});
    });
  }

  Json Controls(const Node& node) const {
    return Json::ArrayOf(node.control_inputs(), [&](const Node* input) { return PlaceOf(input); });
  }

  Json Attrs(const Node& node) {
    return Json::ArrayOf(node.attrs().entries(), [&](const AttrMap::Entry& attr) {
      return strings_.Add(absl::StrCat(attr.first, " = ", SummarizeAttr(attr.second)));
    });
  }

  Json Callees(const Node& node) {
    return Json::ArrayOf(FunctionsRunBy(node),
                         [&](const FunctionRef& callee) { return strings_.Add(callee.name); });
  }

  static Json Flops(const Node& node) {
    const std::optional<double> flops = CostOf(node).flops;
    if (flops == 0) return Json::Integer(0);  // Most are, and integers are quicker to write.
    return flops ? Json::Number(*flops) : Json::Null();
  }

  std::vector<Node*> order_;
  std::vector<int> places_;  // By id.
  StringTable& strings_;
};

struct Body {
  std::string function;
  absl::StatusOr<FunctionBody> linked;
};

class GraphDescriber {
 public:
  explicit GraphDescriber(StringTable& strings) : strings_(strings) {}

  absl::StatusOr<Json> Run(const Graph& main) && {
    ASSIGN_OR_RETURN(Json nodes, DescribeNodes(main));
    std::vector<Json> graphs = {Json::Object({{"nodes", std::move(nodes)}})};
    for (; !pending_.empty(); pending_.pop_front()) graphs.push_back(Describe(pending_.front()));
    return Json::Array(graphs);
  }

 private:
  // A broken function is no error until a run reaches it, so the page only says what is wrong.
  Json Describe(const Body& body) {
    const absl::StatusOr<Json> nodes =
        body.linked.ok() ? DescribeNodes(body.linked->graph) : body.linked.status();
    Json::Members members = {{"function", Json::String(body.function)}};
    if (nodes.ok()) {
      members.emplace_back("nodes", *nodes);
    } else {
      members.emplace_back("error", Json::String(nodes.status().message()));
    }
    return Json::Object(members);
  }

  absl::StatusOr<Json> DescribeNodes(const Graph& graph) {
    ASSIGN_OR_RETURN(std::vector<Node*> order, TopologicalOrder(graph));
    for (const Node* node : order) {
      for (const FunctionRef& function : FunctionsRunBy(*node)) {
        if (!seen_.insert(function.name).second) continue;
        pending_.push_back({function.name, InstantiateRunBy(*node, function, graph.header())});
      }
    }
    return NodeColumns(graph, std::move(order), strings_).ToJson();
  }

  StringTable& strings_;
  absl::flat_hash_set<std::string> seen_;
  std::deque<Body> pending_;
};

}  // namespace

absl::StatusOr<Json> DescribeGraphAndBodies(const Graph& graph, StringTable& strings) {
  return GraphDescriber(strings).Run(graph);
}

}  // namespace graphopt
