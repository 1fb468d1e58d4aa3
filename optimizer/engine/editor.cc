#include "optimizer/engine/editor.h"

#include <algorithm>

#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "optimizer/engine/naming.h"
#include "optimizer/engine/node_properties.h"

namespace graphopt {

bool NeedsAnchor(Value value) {
  const Node& node = *value.node;
  if (node.Has(Trait::kControlFlow | Trait::kOpaque) && !node.Is("Merge")) return true;
  return node.fed() &&
         (node.num_inputs() > 0 || !node.control_inputs().empty() || !node.Has(Trait::kInput));
}

void Editor::Keep(const Node& node, int last_port) {
  int& port = kept_.try_emplace(node.name(), last_port).first->second;
  port = std::max(port, last_port);
}

int Editor::LastKeptPort(const Node& node) const {
  const auto found = kept_.find(node.name());
  return found == kept_.end() ? -1 : found->second;
}

std::vector<Node*> Editor::KeptNodes() const {
  std::vector<Node*> nodes;
  nodes.reserve(kept_.size());
  for (const auto& [name, port] : kept_) nodes.push_back(graph_.Find(name));
  std::ranges::sort(nodes, NodeOrder());
  return nodes;
}

void Editor::Touch(Node* node) {
  touched_.push_back(node);
  if (node->id() >= std::ssize(touched_at_)) touched_at_.resize(graph_.id_limit());
  touched_at_[node->id()] = ++clock_;
}

void Editor::Refine() {
  for (Node* node : graph_.Refine()) Touch(node);
}

void Editor::RenewFacts() {
  touched_at_.resize(graph_.id_limit(), clock_);
  std::vector<bool> follows_news(graph_.id_limit());
  for (Node* node : order_) {
    const bool was_touched = touched_at_[node->id()] > surveyed_at_;
    if (!was_touched && !follows_news[node->id()] && !facts_[*node].follows_control_flow) continue;
    if (facts_.Note(*node)) {
      Touch(node);
    } else if (!was_touched) {
      continue;
    }
    for (const Use use : node->uses()) follows_news[use.user->id()] = true;
    for (const Node* user : node->control_users()) follows_news[user->id()] = true;
  }
}

absl::StatusOr<std::vector<Node*>> Editor::Survey() {
  Refine();
  if (surveyed_at_ != clock_ || std::ssize(order_) != graph_.size()) {
    ASSIGN_OR_RETURN(order_, TopologicalOrder(graph_));
    RenewFacts();
    surveyed_at_ = clock_;
  }
  touched_.clear();
  return order_;
}

std::vector<Node*> Editor::NearChangesSince(int64_t time, std::vector<Node*> order) const {
  if (time < 0) return order;
  constexpr int8_t kReach = 5;
  std::vector<int8_t> nearness(graph_.id_limit());
  std::erase_if(order, [&](const Node* node) {
    int8_t& own = nearness[node->id()];
    if (touched_at_[node->id()] > time) own = kReach;
    for (const Value input : node->inputs())
      own = std::max<int8_t>(own, nearness[input.node->id()] - 1);
    for (const Node* input : node->control_inputs())
      own = std::max<int8_t>(own, nearness[input->id()] - 1);
    return own == 0;
  });
  return order;
}

void Editor::Note(Node* node) {
  facts_.Note(*node);
  Touch(node);
}

Node* Editor::AddIdentity(std::string_view wish, Value value, DType dtype,
                          const std::string& device) {
  Node* node = *graph_.AddNode(graph_.UnusedName(wish), "Identity", {&value, 1}, {{"T", dtype}});
  node->device = device;
  Note(node);
  return node;
}

Node* Editor::ControlSource(Value value) {
  if (!NeedsAnchor(value) || value.dtype() == DType::kUnknown) return value.node;
  return AddIdentity(RewrittenName(value.node->name(), PassLabel::kDependency, "Anchor"), value,
                     value.dtype(), value.node->device);
}

bool Editor::CanHandOver(const Node& node, size_t count) {
  if (count == 0) return true;
  constexpr size_t kMaxGrowth = 4;
  const size_t users = node.uses().size() + node.control_users().size();
  if (count > kMaxMovedControls || count * users > kMaxGrowth * (count + users)) return false;
  // A dead control input does not kill a Merge's input, and the others change frames.
  return std::ranges::none_of(node.uses(),
                              [](Use use) { return use.user->Has(Trait::kControlFlow); });
}

void Editor::HandOver(const Node& node, const NodeSet& controls) {
  if (controls.empty()) return;
  auto hand = [&](Node* user) {
    for (Node* control : controls) Graph::AddControlEdge(control, user);
    Touch(user);
  };
  for (const Use use : node.uses()) hand(use.user);
  for (Node* user : node.control_users()) hand(user);
}

void Editor::RemoveControlEdge(Node* from, Node* to) {
  Graph::RemoveControlEdge(from, to);
  Touch(to);
  RemoveIfDead(from);
}

void Editor::Replace(Node* node, std::span<const Value> results, std::span<Node* const> controls,
                     Node* heir) {
  for (const Use use : std::vector(node->uses().begin(), node->uses().end())) {
    graph_.SetInput(use.user, use.input, results[use.user->input(use.input).port]);
    Touch(use.user);
  }
  for (Node* user : std::vector(node->control_users().begin(), node->control_users().end())) {
    Graph::RemoveControlEdge(node, user);
    for (Node* control : controls) Graph::AddControlEdge(control, user);
    Touch(user);
  }
  if (IsKept(*node)) {
    std::string name = node->name();
    graph_.Rename(node, graph_.UnusedName("_replaced"));
    graph_.Rename(heir, std::move(name));
  }
  RemoveIfDead(node);
}

void Editor::RemoveIfDead(Node* node) {
  std::vector<Node*> pending = {node};
  while (!pending.empty()) {
    Node* next = pending.back();
    pending.pop_back();
    if (next->removed()) continue;
    if (HasUsers(*next) || IsKept(*next)) {
      // Rules that ask for a value's only use may now apply.
      if (next->uses().size() == 1) Touch(next->uses()[0].user);
      // So may those that drop a result, or a node that only control edges need.
      const bool may_shrink = next->num_outputs() > 1 && next->num_outputs() <= kMaxMovedControls;
      if (next->uses().empty() || may_shrink) Touch(next);
      continue;
    }
    for (const Value input : next->inputs()) pending.push_back(input.node);
    pending.insert(pending.end(), next->control_inputs().begin(), next->control_inputs().end());
    graph_.RemoveNode(next);
  }
}

}  // namespace graphopt
