#ifndef EXECUTOR_PARTIAL_GRAPH_H_
#define EXECUTOR_PARTIAL_GRAPH_H_

// Cuts the graph of a partial run into stages. Each is an ordinary graph, which is fed what earlier
// stages left, and which fetches what later ones need.

#include <set>
#include <vector>

#include "executor/endpoints.h"
#include "executor/frames.h"

namespace graphopt {

// A tensor that passes from one stage to a later one.
struct Carried {
  int node;                  // By id.
  int port;                  // Or kSignalPort, for the node's control edges.
  bool is_liveness = false;  // Not the value, but a bool that says whether it is live.

  auto operator<=>(const Carried&) const = default;
};

struct Stage {
  Graph graph;
  // Its inputs are `taken`. Its outputs are the fetches that are due, and then `given`.
  AttachedEndpoints endpoints;
  std::vector<Carried> taken;
  std::vector<Carried> given;
  std::set<Carried> needed_later;
};

// The goals of a partial run are its fetches and then its targets.
using GoalSet = std::vector<bool>;

class PartialGraph {
 public:
  // No tensor may be among the fetches twice.
  static absl::StatusOr<PartialGraph> Make(Graph graph, const Endpoints& endpoints);

  int num_goals() const { return static_cast<int>(goals_.size()); }
  const FeedType& feed_type(int feed) const { return endpoints_.feeds[feed]; }
  Carried CarrierOfFeed(int feed) const { return {feeds_[feed]->id(), 0}; }
  const std::vector<int>& FeedsOfGoal(int goal) const { return feeds_of_goal_[goal]; }

  // The stage that runs what `due` needs and `finished` did not.
  absl::StatusOr<Stage> Cut(const GoalSet& finished, const GoalSet& due) const;

 private:
  using NodeMask = std::vector<bool>;  // By id.

  void FindLoops();
  std::vector<const Node*> NodesOf(const GoalSet& goals) const;
  // A TF1 loop is needed as a whole: its iterations cannot be run again for the rest of it.
  NodeMask NeededBy(std::vector<const Node*> pending) const;
  std::set<Carried> Frontier(const NodeMask& reached) const;

  Graph graph_;
  AttachedEndpoints endpoints_;
  Frames frames_;
  std::vector<Node*> feeds_;
  std::vector<Node*> goals_;
  std::vector<std::vector<int>> feeds_of_goal_;
  std::vector<int> loop_of_;  // By node id: the outermost frame that it is in, enters or leaves.
  std::vector<std::vector<const Node*>> loop_members_;  // By frame.
};

}  // namespace graphopt

#endif  // EXECUTOR_PARTIAL_GRAPH_H_
