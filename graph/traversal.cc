#include "graph/traversal.h"

#include <algorithm>
#include <numeric>

#include "graph/status_macros.h"

namespace graphopt {
namespace {

struct Visit {
  int item;
  // Its inputs are in a list that all visits of the path share, from `first_input` on.
  size_t first_input;
  size_t next_input = first_input;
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

// Items are numbers below `limit`. `list_inputs(item, list)` appends what the item follows.
template <typename ListInputs>
absl::StatusOr<std::vector<int>> OrderItems(std::span<const int> items, size_t limit,
                                            const ListInputs& list_inputs,
                                            const std::function<std::string_view(int)>& name_of) {
  enum class State : uint8_t { kNew, kOnPath, kDone };
  std::vector<State> states(limit, State::kNew);
  std::vector<int> order;
  order.reserve(items.size());
  std::vector<Visit> path;
  std::vector<int> inputs;
  auto enter = [&](int item) {
    if (states[item] != State::kNew) return;
    states[item] = State::kOnPath;
    path.push_back({item, inputs.size()});
    list_inputs(item, inputs);
  };
  for (const int root : items) {
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_input == inputs.size()) {
        states[visit.item] = State::kDone;
        order.push_back(visit.item);
        inputs.resize(visit.first_input);
        path.pop_back();
        continue;
      }
      const int input = inputs[visit.next_input++];
      if (states[input] == State::kOnPath) return CycleError(path, input, name_of);
      enter(input);
    }
  }
  return order;
}

}  // namespace

bool IsBackEdge(std::string_view from_op, std::string_view to_op) {
  return (to_op == "Merge" || to_op == "RefMerge") &&
         (from_op == "NextIteration" || from_op == "RefNextIteration");
}

absl::StatusOr<std::vector<int>> TopologicalOrder(
    const std::vector<std::vector<int>>& inputs,
    const std::function<std::string_view(int)>& name_of) {
  std::vector<int> roots(inputs.size());
  std::iota(roots.begin(), roots.end(), 0);
  auto list_inputs = [&](int item, std::vector<int>& list) {
    list.insert(list.end(), inputs[item].begin(), inputs[item].end());
  };
  return OrderItems(roots, inputs.size(), list_inputs, name_of);
}

absl::StatusOr<std::vector<Node*>> TopologicalOrder(const Graph& graph) {
  std::vector<Node*> order = graph.nodes();
  std::vector<Node*> by_id(graph.id_limit());
  std::vector<int> ids;
  ids.reserve(order.size());
  for (Node* node : order) by_id[ids.emplace_back(node->id())] = node;
  auto list_inputs = [&](int id, std::vector<int>& list) {
    const Node& node = *by_id[id];
    for (const Value input : node.inputs()) {
      if (node.Has(Trait::kControlFlow) && IsBackEdge(input.node->op().name, node.op().name))
        continue;
      list.push_back(input.node->id());
    }
    for (const Node* input : node.control_inputs()) list.push_back(input->id());
  };
  auto name_of = [&](int id) -> std::string_view { return by_id[id]->name(); };
  ASSIGN_OR_RETURN(ids, OrderItems(ids, by_id.size(), list_inputs, name_of));
  std::ranges::transform(ids, order.begin(), [&](int id) { return by_id[id]; });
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
