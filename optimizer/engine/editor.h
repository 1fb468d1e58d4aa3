#ifndef OPTIMIZER_ENGINE_EDITOR_H_
#define OPTIMIZER_ENGINE_EDITOR_H_

#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "optimizer/engine/facts.h"

namespace graphopt {

// Whether a control edge from the value's node would not do for waiting on the value. A Switch is
// live when one of its results is dead, and such an edge would run a node whose result is fed.
bool NeedsAnchor(Value value);

// The edits that all passes share. They keep the names that callers use, remove what dies, and
// remember which nodes are worth another look.
class Editor {
 public:
  // Control edges that one rewrite may move. Without a bound they could pile up along a chain.
  static constexpr int kMaxMovedControls = 64;

  explicit Editor(Graph& graph) : graph_(graph) {}

  Graph& graph() const { return graph_; }

  // A node of this name stays in the graph, with the results up to `last_port`.
  void Keep(const Node& node, int last_port = -1);
  bool IsKept(const Node& node) const { return kept_.contains(node.name()); }
  // -1 if callers read none of its results.
  int LastKeptPort(const Node& node) const;
  std::vector<Node*> KeptNodes() const;

  // Begins a pass: brings types and facts up to date, and returns the topological order.
  absl::StatusOr<std::vector<Node*>> Survey();
  // Graph::Refine, which touches the nodes that it looks at.
  void Refine();
  const Facts& facts(const Node& node) const { return facts_[node]; }
  bool IsDead(Value value) const { return facts_.IsDead(value); }
  // For a node that was added or whose inputs changed.
  void Note(Node* node);
  // The nodes that edits have touched since the last call, maybe with repeats.
  std::vector<Node*> TakeTouched() { return std::exchange(touched_, {}); }
  // Goes up with each touch.
  int64_t clock() const { return clock_; }
  // Those of `order` that were touched after `time`, or that a pattern could reach one from.
  std::vector<Node*> NearChangesSince(int64_t time, std::vector<Node*> order) const;

  // Whether a rule may take the `step`th step of a search. Long searches share one budget, as many
  // of them over the same nodes would take quadratic time.
  bool AffordsSearch(size_t step) { return step <= kFreeSearchSteps || --search_budget_ >= 0; }

  // `dtype` is the value's, which the result of an opaque op does not tell.
  Node* AddIdentity(std::string_view wish, Value value, DType dtype, const std::string& device);
  // A node whose control edges are live, and come, just when the value is and does.
  Node* ControlSource(Value value);

  // Whether the node's users can take `count` control inputs in its place, without a change of
  // meaning or a great many edges.
  static bool CanHandOver(const Node& node, size_t count);
  // Makes each user of `node`, of either kind, wait for `controls`.
  void HandOver(const Node& node, const NodeSet& controls);
  // Also removes `from` if nothing else needs it.
  void RemoveControlEdge(Node* from, Node* to);

  // Removes `node`, and whatever only it needed. Its users get `results`, by port, and its control
  // users wait for `controls`. If it is kept, `heir` takes its name.
  void Replace(Node* node, std::span<const Value> results, std::span<Node* const> controls,
               Node* heir);
  // Removes the node if it is neither used nor kept, and so on through its inputs.
  void RemoveIfDead(Node* node);

 private:
  static constexpr size_t kFreeSearchSteps = 32;

  void Touch(Node* node);
  // Derives facts anew wherever an edit since the last survey may have changed them.
  void RenewFacts();

  Graph& graph_;
  absl::flat_hash_map<std::string, int> kept_;
  FactTable facts_;
  std::vector<Node*> touched_;
  int64_t clock_ = 0;
  std::vector<int64_t> touched_at_;  // By id.
  int64_t surveyed_at_ = -1;
  std::vector<Node*> order_;  // As of then.
  int64_t search_budget_ = 10'000'000;
};

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_EDITOR_H_
