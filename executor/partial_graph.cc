#include "executor/partial_graph.h"

#include "absl/container/flat_hash_set.h"
#include "executor/region.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

// Every stage can have such a constant for itself.
bool IsFreeConstant(const Node& node) { return node.Is("Const") && node.control_inputs().empty(); }

// The variable that `value` is a reference to, or null unless that is always the same one.
Node* VariableBehind(Value value) {
  if (!value.type().is_ref) return nullptr;
  Node* variable = nullptr;
  absl::flat_hash_set<Node*> seen = {value.node};
  for (std::vector<Node*> pending = {value.node}; !pending.empty();) {
    Node* const node = pending.back();
    pending.pop_back();
    bool passes_on = false;
    for (int i = 0; i < node->num_inputs(); ++i) {
      const Value input = node->input(i);
      // The other inputs of an update are only read.
      if (!input.type().is_ref || (i > 0 && !IsMerge(*node))) continue;
      passes_on = true;
      if (seen.insert(input.node).second) pending.push_back(input.node);
    }
    if (passes_on) continue;
    if (variable != nullptr || !(node->Is("VariableV2") || node->Is("Variable"))) return nullptr;
    variable = node;
  }
  return variable;
}

// Edits a copy of the whole graph. Feeds and fetches can be neither dead nor references, so a value
// that may be dead travels with a bool, and a reference is taken from its variable again.
class StageBuilder {
 public:
  StageBuilder(Stage& stage, const Frames& frames)
      : stage_(stage), graph_(stage.graph), frames_(frames), nodes_(graph_.id_limit()) {
    for (Node* node : graph_.nodes()) nodes_[node->id()] = node;
  }

  void TakeFeed(Carried feed, const FeedType& type) {
    stage_.taken.push_back(feed);
    stage_.endpoints.boundary.inputs.push_back(nodes_[feed.node]->name());
    stage_.endpoints.feeds.push_back(type);
  }

  absl::Status Give(Carried carried) {
    Value value = {nodes_[carried.node], carried.port};
    if (carried.is_liveness) {
      ASSIGN_OR_RETURN(value, LivenessOf(value));
    } else if (frames_[*value.node].conditional) {
      ASSIGN_OR_RETURN(const auto no_elements, Buffer::Allocate(0));
      ASSIGN_OR_RETURN(value, IfLiveElse(value, Tensor(value.dtype(), {0}, no_elements)));
    }
    ASSIGN_OR_RETURN(const Node* sender, AddSender(graph_, value, value));
    stage_.given.push_back(carried);
    stage_.endpoints.boundary.outputs.push_back(sender->name());
    return absl::OkStatus();
  }

  // Makes a node take from earlier stages whatever it had from the nodes that ran in them.
  absl::Status Detach(int id, const std::vector<bool>& ran) {
    Node* const node = nodes_[id];
    for (int i = 0; i < node->num_inputs(); ++i) {
      const Value input = node->input(i);
      if (!ran[input.node->id()] || IsFreeConstant(*input.node)) continue;
      ASSIGN_OR_RETURN(const Value restored, Restored(input));
      graph_.SetInput(node, i, restored);
    }
    for (Node* input : NodeSet(node->control_inputs())) {
      if (!ran[input->id()]) continue;
      Graph::RemoveControlEdge(input, node);
      if (!frames_[*input].conditional) continue;
      ASSIGN_OR_RETURN(const Value signal, Restored({input, kSignalPort}));
      Graph::AddControlEdge(signal.node, node);
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Node*> Add(std::string_view op, const std::vector<Value>& inputs) {
    return graph_.AddNode(graph_.UnusedName(absl::StrCat("_partial_run/", op)), op, inputs);
  }

  Node* AddConst(Tensor value) { return graph_.AddConst("_partial_run/Const", std::move(value)); }

  // A plan's Merge waits for all its inputs, and picks the first that is live.
  absl::StatusOr<Value> IfLiveElse(Value value, Tensor otherwise) {
    ASSIGN_OR_RETURN(Node* const merge,
                     Add("Merge", {value, AddConst(std::move(otherwise))->output()}));
    return merge->output();
  }

  absl::StatusOr<Value> LivenessOf(Value value) {
    Node* pivot = value.node;
    if (value.port != kSignalPort) {
      ASSIGN_OR_RETURN(pivot, Add(value.type().is_ref ? "RefIdentity" : "Identity", {value}));
    }
    Node* const live = AddConst(Tensor::Scalar(true));
    Graph::AddControlEdge(pivot, live);
    return IfLiveElse(live->output(), Tensor::Scalar(false));
  }

  absl::StatusOr<Value> Take(Value value, bool is_liveness) {
    const DType dtype = is_liveness ? DType::kBool : value.dtype();
    ASSIGN_OR_RETURN(Node* const receiver, AddReceiver(graph_, value, dtype, Shape()));
    stage_.taken.push_back({value.node->id(), value.port, is_liveness});
    stage_.endpoints.boundary.inputs.push_back(receiver->name());
    stage_.endpoints.feeds.push_back({value.name(), dtype, Shape()});
    return receiver->output();
  }

  absl::StatusOr<Value> RestoreSignal(Value signal) {
    ASSIGN_OR_RETURN(const Value live, Take(signal, /*is_liveness=*/true));
    ASSIGN_OR_RETURN(Node* const gate, Add("Switch", {live, live}));
    ASSIGN_OR_RETURN(Node* const pivot, Add("Identity", {gate->output(1)}));
    return pivot->output();
  }

  absl::StatusOr<Value> RestoreValue(Value value) {
    Node* const variable = VariableBehind(value);
    Value data = {variable, 0};
    if (variable == nullptr) {
      ASSIGN_OR_RETURN(data, Take(value, /*is_liveness=*/false));
    } else {
      for (Node* input : NodeSet(variable->control_inputs())) {
        Graph::RemoveControlEdge(input, variable);
      }
    }
    if (!frames_[*value.node].conditional) return data;
    ASSIGN_OR_RETURN(const Value live, Take(value, /*is_liveness=*/true));
    ASSIGN_OR_RETURN(Node* const gate, Add(variable ? "RefSwitch" : "Switch", {data, live}));
    return gate->output(1);
  }

  absl::StatusOr<Value> Restored(Value value) {
    Value& restored = restored_[value];
    if (restored.node == nullptr) {
      ASSIGN_OR_RETURN(restored,
                       value.port == kSignalPort ? RestoreSignal(value) : RestoreValue(value));
    }
    return restored;
  }

  Stage& stage_;
  Graph& graph_;
  const Frames& frames_;
  std::vector<Node*> nodes_;  // Those of the whole graph, by id.
  absl::flat_hash_map<Value, Value> restored_;
};

std::vector<Node*> NodesNamed(const Graph& graph, const std::vector<std::string>& names) {
  std::vector<Node*> nodes;
  nodes.reserve(names.size());
  for (const std::string& name : names) nodes.push_back(graph.Find(name));
  return nodes;
}

}  // namespace

absl::StatusOr<PartialGraph> PartialGraph::Make(Graph graph, const Endpoints& endpoints) {
  PartialGraph result;
  ASSIGN_OR_RETURN(result.endpoints_, AttachEndpoints(graph, endpoints));
  const Boundary& boundary = result.endpoints_.boundary;
  result.feeds_ = NodesNamed(graph, boundary.inputs);
  result.goals_ = NodesNamed(graph, boundary.outputs);
  std::ranges::copy(NodesNamed(graph, boundary.targets), std::back_inserter(result.goals_));
  std::vector<Node*> roots = result.goals_;
  roots.insert(roots.end(), result.feeds_.begin(), result.feeds_.end());
  graph.RemoveAllButInputsOf(roots);

  ASSIGN_OR_RETURN(const std::vector<Node*> order, TopologicalOrder(graph));
  ASSIGN_OR_RETURN(result.frames_, Frames::Of(graph, order));
  result.graph_ = std::move(graph);
  result.FindLoops();
  for (const Node* goal : result.goals_) {
    const NodeMask needed = result.NeededBy({goal});
    std::vector<int>& feeds = result.feeds_of_goal_.emplace_back();
    for (int feed = 0; feed < std::ssize(result.feeds_); ++feed) {
      if (needed[result.feeds_[feed]->id()]) feeds.push_back(feed);
    }
  }
  return result;
}

void PartialGraph::FindLoops() {
  loop_of_.resize(graph_.id_limit(), Frames::kRoot);
  loop_members_.resize(frames_.frames.size());
  for (const Node* node : graph_.nodes()) {
    int frame = IsEnter(*node) ? frames_[*node].result_frame : frames_[*node].frame;
    while (frames_.frames[frame].depth > 1) frame = frames_.frames[frame].parent;
    loop_of_[node->id()] = frame;
    if (frame != Frames::kRoot) loop_members_[frame].push_back(node);
  }
}

std::vector<const Node*> PartialGraph::NodesOf(const GoalSet& goals) const {
  std::vector<const Node*> nodes;
  for (int goal = 0; goal < num_goals(); ++goal) {
    if (goals[goal]) nodes.push_back(goals_[goal]);
  }
  return nodes;
}

PartialGraph::NodeMask PartialGraph::NeededBy(std::vector<const Node*> pending) const {
  NodeMask needed(graph_.id_limit());
  std::vector<bool> loop_needed(loop_members_.size());
  while (!pending.empty()) {
    const Node* const node = pending.back();
    pending.pop_back();
    if (needed[node->id()]) continue;
    needed[node->id()] = true;
    for (const Value input : node->inputs()) pending.push_back(input.node);
    pending.insert(pending.end(), node->control_inputs().begin(), node->control_inputs().end());
    if (const int loop = loop_of_[node->id()]; !loop_needed[loop]) {
      loop_needed[loop] = true;
      pending.insert(pending.end(), loop_members_[loop].begin(), loop_members_[loop].end());
    }
  }
  return needed;
}

std::set<Carried> PartialGraph::Frontier(const NodeMask& reached) const {
  std::set<Carried> frontier;
  auto comes_later = [&](const Node* user) { return !reached[user->id()]; };
  for (const Node* node : graph_.nodes()) {
    if (!reached[node->id()] || IsFreeConstant(*node)) continue;
    const bool may_be_dead = frames_[*node].conditional;
    for (const Use use : node->uses()) {
      if (!comes_later(use.user)) continue;
      const Value value = use.user->input(use.input);
      if (VariableBehind(value) == nullptr) frontier.insert({node->id(), value.port});
      if (may_be_dead) frontier.insert({node->id(), value.port, /*is_liveness=*/true});
    }
    if (may_be_dead && std::ranges::any_of(node->control_users(), comes_later)) {
      frontier.insert({node->id(), kSignalPort, /*is_liveness=*/true});
    }
  }
  return frontier;
}

absl::StatusOr<Stage> PartialGraph::Cut(const GoalSet& finished, const GoalSet& due) const {
  NodeMask ran = NeededBy(NodesOf(finished));
  NodeMask runs = NeededBy(NodesOf(due));
  NodeMask reached(ran.size());
  for (size_t id = 0; id < ran.size(); ++id) {
    reached[id] = ran[id] || runs[id];
    runs[id] = runs[id] && !ran[id];
  }
  // The client gives the feeds, and each stage that uses one receives it itself.
  for (const Node* feed : feeds_) {
    reached[feed->id()] = true;
    ran[feed->id()] = runs[feed->id()] = false;
  }

  Stage stage{.graph = graph_.Clone(), .needed_later = Frontier(reached)};
  StageBuilder builder(stage, frames_);
  for (int feed = 0; feed < std::ssize(feeds_); ++feed) {
    if (std::ranges::any_of(feeds_[feed]->uses(), [&](Use use) { return runs[use.user->id()]; })) {
      builder.TakeFeed(CarrierOfFeed(feed), feed_type(feed));
    }
  }
  Boundary& boundary = stage.endpoints.boundary;
  for (int goal = 0; goal < num_goals(); ++goal) {
    const bool is_fetch = goal < std::ssize(endpoints_.boundary.outputs);
    if (is_fetch && due[goal]) boundary.outputs.push_back(goals_[goal]->name());
    if (!is_fetch && runs[goals_[goal]->id()]) boundary.targets.push_back(goals_[goal]->name());
  }
  for (const Carried carried : stage.needed_later) {
    if (runs[carried.node]) RETURN_IF_ERROR(builder.Give(carried));
  }
  for (int id = 0; id < std::ssize(runs); ++id) {
    if (runs[id]) RETURN_IF_ERROR(builder.Detach(id, ran));
  }
  stage.graph.Refine();
  return stage;
}

}  // namespace graphopt
