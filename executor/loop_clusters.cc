#include "executor/loop_clusters.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "executor/function_steps.h"
#include "executor/jit/specialize.h"
#include "executor/partition.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Branches and calls are left out, as most decide on data or change state.
bool MayJoin(const Region& region) {
  if (!region.cluster.empty()) return true;
  if (region.conditional || region.nodes.empty()) return false;
  const Node& node = *region.nodes[0];
  const bool* const mark = node.attrs().Find<bool>("_XlaCompile");
  return CanSpecialize(node) && (IsLoop(node) || !RunsFunctions(node.op())) &&
         (mark == nullptr || *mark);
}

bool HasLoop(const Region& region) { return region.nodes.size() == 1 && IsLoop(*region.nodes[0]); }

// Nothing if a value other than a real tensor would leave it, or a list would enter.
std::optional<Region> Join(std::span<const Region> parts) {
  Region whole;
  for (const Region& part : parts)
    whole.nodes.insert(whole.nodes.end(), part.nodes.begin(), part.nodes.end());
  const absl::flat_hash_set<const Node*> inside(whole.nodes.begin(), whole.nodes.end());
  absl::flat_hash_set<Value> seen;
  for (Node* node : whole.nodes) {
    for (const Value input : node->inputs()) {
      if (inside.contains(input.node) || ConstantOf(*input.node) != nullptr) continue;
      if (!IsReal(input.dtype()) && input.dtype() != DType::kResource) return std::nullopt;
      if (seen.insert(input).second) whole.inputs.push_back(input);
    }
    for (const Use use : node->uses()) {
      if (inside.contains(use.user)) continue;
      const Value output = use.user->input(use.input);
      if (!IsReal(output.dtype())) return std::nullopt;
      if (seen.insert(output).second) whole.outputs.push_back(output);
    }
  }
  return whole;
}

}  // namespace

absl::StatusOr<std::vector<Region>> PartitionWithLoopClusters(const Graph& graph) {
  if (std::ranges::none_of(graph.nodes(), [](const Node* node) { return IsLoop(*node); }))
    return Partition(graph);
  ASSIGN_OR_RETURN(std::vector<Region> regions, Partition(graph, MayJoin));
  std::vector<Region> result;
  int number = 0;
  for (auto begin = regions.begin(); begin != regions.end();) {
    const auto end = MayJoin(*begin) ? std::find_if_not(begin, regions.end(), MayJoin) : begin + 1;
    std::optional<Region> whole =
        MayJoin(*begin) && std::any_of(begin, end, HasLoop) ? Join({begin, end}) : std::nullopt;
    std::move(begin, end, std::back_inserter(whole ? whole->body : result));
    begin = end;
    if (!whole) continue;
    whole->cluster = absl::StrCat("loop_cluster_", number++);
    whole->header = &graph.header();
    result.push_back(*std::move(whole));
  }
  return result;
}

}  // namespace graphopt
