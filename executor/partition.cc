#include "executor/partition.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "executor/frames.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

// Regions are numbered with the loops first, each by its frame's number.
class Partitioner {
 public:
  Partitioner(const Graph& graph, Frames frames)
      : frames_(std::move(frames)), regions_(frames_.frames.size()), region_of_(graph.id_limit()) {
    for (const Frames::Frame& frame : frames_.frames) parents_.push_back(frame.parent);
  }

  absl::StatusOr<std::vector<Region>> Run(std::span<Node* const> nodes, RegionTest gathers) && {
    for (Node* node : nodes) Add(node);
    auto name_of = [&](int index) -> std::string_view {
      return IsLoop(index) ? frames_.frames[index].name : regions_[index].nodes[0]->name();
    };
    const std::vector<std::vector<int>> before = Dependencies(nodes);
    ASSIGN_OR_RETURN(std::vector<int> order, TopologicalOrder(before, name_of));
    if (gathers != nullptr) Gather(gathers, before, order);
    std::vector<std::vector<int>> bodies(frames_.frames.size());
    for (const int index : order) {
      if (index == Frames::kRoot || (!IsLoop(index) && !IsStep(*regions_[index].nodes[0])))
        continue;
      if (!regions_[index].cluster.empty()) FindClusterBoundary(index);
      bodies[parents_[index]].push_back(index);
    }
    for (size_t frame = bodies.size(); frame-- > 0;) {
      for (const int index : bodies[frame]) {
        if (IsLoop(index) && regions_[index].body.empty()) continue;
        regions_[frame].body.push_back(std::move(regions_[index]));
      }
    }
    return std::move(regions_[Frames::kRoot].body);
  }

 private:
  bool IsLoop(int region) const { return region < std::ssize(frames_.frames); }

  bool IsStep(const Node& node) const {
    if (ConstantOf(node) != nullptr) return frames_[node].conditional;
    return !IsArgument(node) && !node.Has(Trait::kOutput);
  }

  // Regions that pass the test get odd levels and other steps even ones, each as low as it can be.
  void Gather(RegionTest gathers, std::span<const std::vector<int>> before,
              std::vector<int>& order) const {
    std::vector<int> levels(regions_.size());
    for (const int index : order) {
      int& level = levels[index];
      for (const int earlier : before[index]) level = std::max(level, levels[earlier]);
      const bool is_step = IsLoop(index) || IsStep(*regions_[index].nodes[0]);
      if (is_step && (level % 2 == 1) != gathers(regions_[index])) ++level;
    }
    std::ranges::stable_sort(order, {}, [&](int index) { return levels[index]; });
  }

  void Add(Node* node) {
    const Frames::Place& place = frames_[*node];
    const std::string& cluster = node->attrs().String(kClusterAttr);
    const bool clustered = !cluster.empty() && IsStep(*node) && !place.conditional;
    int index = static_cast<int>(regions_.size());
    if (clustered) index = clusters_.emplace(cluster, index).first->second;
    if (index == std::ssize(regions_)) {
      regions_.push_back(clustered ? Region{.cluster = cluster} : Region::Of(node));
      parents_.push_back(place.frame);
    }
    region_of_[node->id()] = index;
    if (clustered) regions_[index].nodes.push_back(node);
    if (place.conditional) AddControlFlow(node, regions_[index]);
  }

  void AddControlFlow(Node* node, Region& region) {
    region.conditional = true;
    for (Value& input : region.inputs) {
      if (IsNextIteration(*input.node)) input.port = kCarriedPort;
    }
    for (Node* input : node->control_inputs()) {
      if (frames_[*input].conditional) region.inputs.push_back({input, kSignalPort});
    }
    if (!node->control_users().empty()) region.outputs.push_back({node, kSignalPort});
    const Frames::Place& place = frames_[*node];
    auto append_outputs_to = [&](std::vector<Value>& values) {
      values.insert(values.end(), region.outputs.begin(), region.outputs.end());
    };
    if (IsEnter(*node)) append_outputs_to(regions_[place.result_frame].inputs);
    if (IsExit(*node)) append_outputs_to(regions_[place.frame].outputs);
  }

  // For each region, those of its own frame that it must follow.
  std::vector<std::vector<int>> Dependencies(std::span<Node* const> nodes) const {
    std::vector<std::vector<int>> before(regions_.size());
    auto depth = [&](int region) { return frames_.frames[parents_[region]].depth; };
    auto follow = [&](const Node* node, const Node* input) {
      int later = region_of_[node->id()];
      int earlier = region_of_[input->id()];
      while (parents_[later] != parents_[earlier]) {
        int& deeper = depth(later) > depth(earlier) ? later : earlier;
        deeper = parents_[deeper];
      }
      if (later != earlier) before[later].push_back(earlier);
    };
    for (const Node* node : nodes) {
      for (const Value input : node->inputs()) {
        if (!IsNextIteration(*input.node)) follow(node, input.node);
      }
      for (const Node* input : node->control_inputs()) follow(node, input);
      // A loop waits even for an Enter that nothing in it uses.
      if (IsEnter(*node)) before[frames_[*node].result_frame].push_back(region_of_[node->id()]);
    }
    return before;
  }

  void FindClusterBoundary(int self) {
    Region& cluster = regions_[self];
    absl::flat_hash_set<Value> seen;
    for (Node* node : cluster.nodes) {
      for (const Value input : node->inputs()) {
        if (region_of_[input.node->id()] == self || ConstantOf(*input.node) != nullptr) continue;
        if (seen.insert(input).second) cluster.inputs.push_back(input);
      }
      // A node that only a control edge or a target asks for must still run, as it may fail.
      std::vector<bool> leaves(node->num_outputs(), node->uses().empty());
      for (const Use use : node->uses()) {
        if (region_of_[use.user->id()] != self) leaves[use.user->input(use.input).port] = true;
      }
      for (int port = 0; port < node->num_outputs(); ++port) {
        if (leaves[port]) cluster.outputs.push_back(node->output(port));
      }
    }
  }

  const Frames frames_;
  std::vector<Region> regions_;
  std::vector<int> parents_;    // For each region, the frame that it runs in.
  std::vector<int> region_of_;  // By node id.
  absl::flat_hash_map<std::string_view, int> clusters_;
};

}  // namespace

absl::StatusOr<std::vector<Region>> Partition(const Graph& graph, RegionTest gathers) {
  ASSIGN_OR_RETURN(const std::vector<Node*> nodes, TopologicalOrder(graph));
  ASSIGN_OR_RETURN(Frames frames, Frames::Of(graph, nodes));
  return Partitioner(graph, std::move(frames)).Run(nodes, gathers);
}

}  // namespace graphopt
