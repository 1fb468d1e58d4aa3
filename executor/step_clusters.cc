#include "executor/step_clusters.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "executor/function_steps.h"
#include "executor/gpu/gpu_dialect.h"
#include "executor/gpu_forms.h"
#include "executor/jit/specialize.h"
#include "executor/partition.h"
#include "graph/status_macros.h"
#include "optimizer/optimizer.h"

namespace graphopt {
namespace {

bool IsOnGpu(const Node* node) { return node->device != kCpuDevice; }

// How many of its first inputs are variables that a program on its device would update.
int CountUpdated(const Node* node) {
  return IsOnGpu(node) ? CountUpdatedOnGpu(*node) : static_cast<int>(IsUpdate(*node));
}

bool CanBeInProgram(const Node& node) {
  if (!IsOnGpu(&node)) return CanSpecialize(node);
  if (std::ranges::any_of(node.inputs(), [](Value input) { return input.type().is_ref; }))
    return false;
  return CountUpdated(&node) > 0 ||
         (CanSpecialize(node) && GpuFormOf(node) == GpuForm::kClusterable);
}

// Branches and calls are left out, as most decide on data or change state.
bool MayJoin(const Region& region) {
  if (!region.cluster.empty()) return true;
  if (region.conditional || region.nodes.empty()) return false;
  const Node& node = *region.nodes[0];
  const bool* const mark = node.attrs().Find<bool>("_XlaCompile");
  return CanBeInProgram(node) && (IsLoop(node) || !RunsFunctions(node.op())) &&
         (mark == nullptr || *mark);
}

bool MayJoinOnGpu(const Region& region) { return MayJoin(region) && IsOnGpu(region.nodes[0]); }

// A few updates are as quick by their own kernels, which work in place.
template <typename Nodes>
bool IsWorthJoining(const Nodes& nodes) {
  constexpr int kLeastUpdates = 4;
  return std::ranges::any_of(nodes, [](const Node* node) { return IsLoop(*node); }) ||
         std::ranges::count_if(nodes, CountUpdated) >= kLeastUpdates;
}

void FindUpdatedInputs(Region& whole) {
  absl::flat_hash_set<Value> handles;
  for (const Node* node : whole.nodes) {
    handles.insert(node->inputs().begin(), node->inputs().begin() + CountUpdated(node));
  }
  for (int input = 0; input < std::ssize(whole.inputs); ++input) {
    if (handles.contains(whole.inputs[input])) whole.updated.push_back(input);
  }
}

// Nothing if it is not worth it, or a value other than a real tensor would leave it, or a list
// would enter.
std::optional<Region> Join(std::span<const Region> parts) {
  Region whole;
  for (const Region& part : parts)
    whole.nodes.insert(whole.nodes.end(), part.nodes.begin(), part.nodes.end());
  const bool computes = std::ranges::any_of(
      parts, [](const Region& part) { return !part.cluster.empty() || IsLoop(*part.nodes[0]); });
  if (!(computes || IsOnGpu(whole.nodes[0])) || !IsWorthJoining(whole.nodes)) return std::nullopt;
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
  FindUpdatedInputs(whole);
  return whole;
}

}  // namespace

absl::StatusOr<std::vector<Region>> PartitionWithStepClusters(const Graph& graph) {
  if (!IsWorthJoining(graph.nodes())) return Partition(graph);
  const RegionTest may_join = std::ranges::any_of(graph.nodes(), IsOnGpu) ? MayJoinOnGpu : MayJoin;
  ASSIGN_OR_RETURN(std::vector<Region> regions, Partition(graph, may_join));
  std::vector<Region> result;
  int number = 0;
  for (auto begin = regions.begin(); begin != regions.end();) {
    auto joins = [&](const Region& region) {
      return may_join(region) && region.nodes[0]->device == begin->nodes[0]->device;
    };
    const auto end = may_join(*begin) ? std::find_if_not(begin, regions.end(), joins) : begin + 1;
    std::optional<Region> whole = may_join(*begin) ? Join({begin, end}) : std::nullopt;
    std::move(begin, end, std::back_inserter(whole ? whole->body : result));
    begin = end;
    if (!whole) continue;
    whole->cluster = absl::StrCat("step_cluster_", number++);
    whole->header = &graph.header();
    result.push_back(*std::move(whole));
  }
  return result;
}

}  // namespace graphopt
