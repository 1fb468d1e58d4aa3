#include "executor/region.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

bool IsStep(const Node& node) {
  return ConstantOf(node) == nullptr && !IsArgument(node) && !node.Has(Trait::kOutput);
}

void FindBoundary(Region& cluster, const std::vector<int>& region_of) {
  const int self = region_of[cluster.nodes[0]->id()];
  absl::flat_hash_set<Value> seen;
  for (Node* node : cluster.nodes) {
    for (const Value input : node->inputs()) {
      if (region_of[input.node->id()] == self || ConstantOf(*input.node) != nullptr) continue;
      if (seen.insert(input).second) cluster.inputs.push_back(input);
    }
    // A node that only a control edge or a target asks for must still run, as it may fail.
    std::vector<bool> leaves(node->num_outputs(), node->uses().empty());
    for (const Use use : node->uses()) {
      if (region_of[use.user->id()] != self) leaves[use.user->input(use.input).port] = true;
    }
    for (int port = 0; port < node->num_outputs(); ++port) {
      if (leaves[port]) cluster.outputs.push_back(node->output(port));
    }
  }
}

// For each region, those that it must follow.
std::vector<std::vector<int>> Dependencies(const std::vector<Region>& regions,
                                           const std::vector<int>& region_of) {
  std::vector<std::vector<int>> before(regions.size());
  for (int index = 0; index < std::ssize(regions); ++index) {
    auto follow = [&](const Node* input) {
      if (region_of[input->id()] != index) before[index].push_back(region_of[input->id()]);
    };
    for (const Node* node : regions[index].nodes) {
      for (const Value input : node->inputs()) {
        if (!IsBackEdge(input.node->op().name, node->op().name)) follow(input.node);
      }
      for (const Node* input : node->control_inputs()) follow(input);
    }
  }
  return before;
}

}  // namespace

Region Region::Of(Node* node) {
  Region region{.nodes = {node}, .inputs = {node->inputs().begin(), node->inputs().end()}};
  for (int port = 0; port < node->num_outputs(); ++port) {
    region.outputs.push_back(node->output(port));
  }
  return region;
}

bool IsArgument(const Node& node) { return node.Is("_Recv") || node.Is("_Arg"); }

const Tensor* ConstantOf(const Node& node) {
  return node.Is("Const") && node.type().constant.valid() ? &node.type().constant : nullptr;
}

absl::StatusOr<std::vector<Region>> Partition(const Graph& graph) {
  ASSIGN_OR_RETURN(const std::vector<Node*> nodes, TopologicalOrder(graph));
  std::vector<Region> regions;
  std::vector<int> region_of(graph.id_limit());
  absl::flat_hash_map<std::string_view, int> clusters;
  for (Node* node : nodes) {
    int& index = region_of[node->id()];
    index = static_cast<int>(regions.size());
    const std::string& cluster = node->attrs().String(kClusterAttr);
    if (cluster.empty() || !IsStep(*node)) {
      regions.push_back(Region::Of(node));
      continue;
    }
    const auto [entry, is_new] = clusters.emplace(cluster, index);
    if (is_new) regions.push_back({.cluster = cluster});
    index = entry->second;
    regions[index].nodes.push_back(node);
  }
  auto name_of = [&](int index) -> std::string_view { return regions[index].nodes[0]->name(); };
  ASSIGN_OR_RETURN(const std::vector<int> order,
                   TopologicalOrder(Dependencies(regions, region_of), name_of));
  std::vector<Region> ordered;
  for (const int index : order) {
    Region& region = regions[index];
    if (!region.cluster.empty()) FindBoundary(region, region_of);
    if (IsStep(*region.nodes[0])) ordered.push_back(std::move(region));
  }
  return ordered;
}

}  // namespace graphopt
