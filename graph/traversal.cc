#include "graph/traversal.h"

#include <algorithm>

#include "graph/status_macros.h"

namespace graphopt {
namespace {

struct Visit {
  int item;
  size_t next_input = 0;
};

// Each visit of `path` is an input of the one before it, and `start` is an input of the last.
absl::Status CycleError(std::span<const Visit> path, int start,
                        const std::function<std::string_view(int)>& name_of) {
  constexpr int kNamesShown = 8;
  std::string cycle = absl::StrCat("\"", name_of(start), "\"");
  int shown = 0;
  for (auto visit = path.rbegin(); visit->item != start; ++visit) {
    if (++shown > kNamesShown) {
      absl::StrAppend(&cycle, " -> ...");
      break;
    }
    absl::StrAppend(&cycle, " -> \"", name_of(visit->item), "\"");
  }
  return Invalid("the graph has a cycle: ", cycle, " -> \"", name_of(start), "\"");
}

}  // namespace

bool IsBackEdge(std::string_view from_op, std::string_view to_op) {
  return (to_op == "Merge" || to_op == "RefMerge") &&
         (from_op == "NextIteration" || from_op == "RefNextIteration");
}

absl::StatusOr<std::vector<int>> TopologicalOrder(
    const std::vector<std::vector<int>>& inputs,
    const std::function<std::string_view(int)>& name_of) {
  enum class State : uint8_t { kNew, kOnPath, kDone };
  std::vector<State> states(inputs.size(), State::kNew);
  std::vector<int> order;
  order.reserve(inputs.size());
  std::vector<Visit> path;
  auto enter = [&](int item) {
    if (states[item] != State::kNew) return;
    states[item] = State::kOnPath;
    path.push_back({item});
  };
  for (int root = 0; root < std::ssize(inputs); ++root) {
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_input == inputs[visit.item].size()) {
        states[visit.item] = State::kDone;
        order.push_back(visit.item);
        path.pop_back();
        continue;
      }
      const int input = inputs[visit.item][visit.next_input++];
      if (states[input] == State::kOnPath) return CycleError(path, input, name_of);
      enter(input);
    }
  }
  return order;
}

absl::StatusOr<std::vector<Node*>> TopologicalOrder(const Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  std::vector<int> item_of(graph.id_limit());
  for (int item = 0; item < std::ssize(nodes); ++item) item_of[nodes[item]->id()] = item;
  std::vector<std::vector<int>> inputs(nodes.size());
  for (const Node* node : nodes) {
    std::vector<int>& before = inputs[item_of[node->id()]];
    for (const Value input : node->inputs()) {
      if (IsBackEdge(input.node->op().name, node->op().name)) continue;
      before.push_back(item_of[input.node->id()]);
    }
    for (const Node* input : node->control_inputs()) before.push_back(item_of[input->id()]);
  }
  auto name_of = [&](int item) -> std::string_view { return nodes[item]->name(); };
  ASSIGN_OR_RETURN(const std::vector<int> items, TopologicalOrder(inputs, name_of));
  std::vector<Node*> order;
  order.reserve(items.size());
  for (const int item : items) order.push_back(nodes[item]);
  return order;
}

std::vector<Node*> Sinks(const Graph& graph) {
  std::vector<Node*> sinks = graph.nodes();
  std::erase_if(sinks, [](const Node* node) {
    return !node->uses().empty() || !node->control_users().empty();
  });
  return sinks;
}

}  // namespace graphopt
