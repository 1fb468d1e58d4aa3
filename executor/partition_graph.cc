#include "executor/partition_graph.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "executor/partition.h"
#include "graph/link.h"
#include "graph/names.h"

namespace graphopt {
namespace {

AttrList TypesOf(std::span<const Value> values) {
  AttrList list;
  for (const Value value : values) list.types.push_back(value.dtype());
  return list;
}

NodeSpec ClusterNode(const Region& cluster, std::string_view base_name, std::string op) {
  NodeSpec node{.name = absl::StrCat(cluster.cluster, "/", base_name),
                .op = std::move(op),
                .device = cluster.nodes[0]->device,
                .attrs = {{"Targs", TypesOf(cluster.inputs)}}};
  for (const Value input : cluster.inputs) node.inputs.push_back(input.name());
  return node;
}

// Replaces clusters one by one, and then rewires the edges that came from their members.
class Replacer {
 public:
  void Replace(const Region& cluster) {
    NodeSpec run = RunNodeOf(cluster);
    for (int port = 0; port < std::ssize(cluster.outputs); ++port) {
      renamed_[cluster.outputs[port].name()] = TensorName{run.name, port}.ToString();
    }
    for (const Node* member : cluster.nodes) {
      renamed_["^" + member->name()] = "^" + run.name;
      members_.insert(member);
      for (const Node* input : member->control_inputs()) run.inputs.push_back("^" + input->name());
    }
    NodeSpec compile = CompileNodeOf(cluster);
    nodes_at_[cluster.nodes.back()] = {std::move(compile), std::move(run)};
  }

  void Append(const Node& node, std::vector<NodeSpec>& nodes) const {
    if (const auto replaced = nodes_at_.find(&node); replaced != nodes_at_.end()) {
      for (const NodeSpec& spec : replaced->second) nodes.push_back(Rewired(spec));
    } else if (!members_.contains(&node) && !OnlyClustersUse(node)) {
      nodes.push_back(Rewired(Unlink(node)));
    }
  }

 private:
  bool OnlyClustersUse(const Node& node) const {
    auto in_cluster = [&](Use use) { return members_.contains(use.user); };
    return ConstantOf(node) != nullptr && !node.uses().empty() && node.control_users().empty() &&
           std::ranges::all_of(node.uses(), in_cluster);
  }

  NodeSpec Rewired(NodeSpec node) const {
    absl::flat_hash_set<std::string> controls = {"^" + node.name};
    std::vector<std::string> inputs;
    for (std::string& input : node.inputs) {
      if (const auto name = renamed_.find(input); name != renamed_.end()) input = name->second;
      if (!input.starts_with('^') || controls.insert(input).second) inputs.push_back(input);
    }
    node.inputs = std::move(inputs);
    return node;
  }

  absl::flat_hash_map<std::string, std::string> renamed_;
  absl::flat_hash_set<const Node*> members_;
  absl::flat_hash_map<const Node*, std::vector<NodeSpec>> nodes_at_;
};

}  // namespace

NodeSpec CompileNodeOf(const Region& cluster) {
  NodeSpec node = ClusterNode(cluster, "xla_compile", "_XlaCompile");
  node.attrs.Set("Tconstants", AttrList());
  node.attrs.Set("Nresources", 0);
  node.attrs.Set("must_compile", false);
  node.attrs.Set("function", FunctionRef{.name = cluster.cluster});
  return node;
}

NodeSpec RunNodeOf(const Region& cluster) {
  NodeSpec node = ClusterNode(cluster, "xla_run", "_XlaRun");
  node.inputs.push_back(CompileNodeOf(cluster).name);
  node.attrs.Set("Tresults", TypesOf(cluster.outputs));
  return node;
}

GraphSpec PartitionGraphOf(const Graph& graph) {
  Replacer replacer;
  const std::vector<Region> regions = Partition(graph).value();
  for (const Region& region : regions) {
    if (!region.cluster.empty()) replacer.Replace(region);
  }
  GraphSpec spec{.header = graph.header()};
  for (const Node* node : graph.nodes()) replacer.Append(*node, spec.nodes);
  return spec;
}

}  // namespace graphopt
