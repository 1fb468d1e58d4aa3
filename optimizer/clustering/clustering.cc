// Each node gets a stage, which never falls along an edge and rises along each edge that leaves a
// region. A path that leaves a stage's regions can then never come back, so any candidates of one
// stage may be a cluster, and no merge needs a search for cycles.

#include "optimizer/clustering/clustering.h"

#include <algorithm>
#include <limits>

#include "graph/disjoint_sets.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "kernels/prepare.h"
#include "optimizer/engine/marks.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

constexpr int kMinOps = 4;
constexpr int64_t kLargeElementCount = 1 << 16;

using Region = std::vector<Node*>;

template <typename Visit>
void ForEachUser(const Node& node, const Visit& visit) {
  for (const Use use : node.uses()) visit(*use.user);
  for (const Node* user : node.control_users()) visit(*user);
}

bool HasOnlyRealTensors(const Node& node) {
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (!IsReal(node.type(port).dtype)) return false;
  }
  return std::ranges::all_of(node.inputs(), [](Value input) { return IsReal(input.dtype()); });
}

bool IsKnownToBeLarge(const Node& node) {
  auto large = [](const Shape& shape) {
    const Dim count = shape.ElementCount();
    return count.known() && count.value() >= kLargeElementCount;
  };
  return (node.num_outputs() > 0 && large(node.type().shape)) ||
         std::ranges::any_of(node.inputs(), [&](Value input) { return large(input.shape()); });
}

class Clusterer {
 public:
  Clusterer(const PassContext& context, std::vector<Node*> order)
      : context_(context),
        editor_(context.editor),
        mode_(context.options.clustering),
        order_(std::move(order)),
        is_candidate_(editor_.graph().id_limit()),
        stages_(editor_.graph().id_limit()) {}

  std::vector<Region> FindClusters() {
    for (const Node* node : order_) {
      const std::string_view obstacle = WhyNotCandidate(*node);
      is_candidate_[node->id()] = obstacle.empty();
      if (!obstacle.empty()) context_.Explain(kFormCluster, *node, obstacle);
    }
    AssignEarliestStages();
    DelayRegions();
    std::vector<Region> regions = Regions(/*join_siblings=*/true);
    std::erase_if(regions, [&](const Region& region) {
      if (IsWorthCompiling(region)) return false;
      for (const Node* node : region) {
        context_.Explain(kFormCluster, *node,
                         "its region has fewer than four ops, and no large tensor");
      }
      return true;
    });
    return regions;
  }

 private:
  // Empty for a candidate.
  std::string_view WhyNotCandidate(const Node& node) const {
    const bool* mark = node.attrs().Find<bool>(kCompileMark);
    if (mark != nullptr && !*mark) return "it is marked _XlaCompile=false";
    if (mark == nullptr && mode_ == Clustering::kMarked) return "auto-clustering is off";
    if (node.Is("Const")) return "a constant is given to each cluster that uses it";
    if (!node.Has(Trait::kCompilable) || !CanRun(node.op())) return "its op cannot be compiled";
    if (!IsTransparent(node)) return "it is fed, has state, reads a reference or is bound to fail";
    if (context_.editor.facts(node).follows_control_flow) return "it follows TF1 control flow";
    const Gpus& gpus = context_.options.gpus;
    if (gpus.count > 0 && node.device != kCpuDevice && gpus.form_of(node) == GpuForm::kAlone) {
      return "on a GPU it is a step of its own";
    }
    return HasOnlyRealTensors(node) ? "" : "its tensors are not all of real dtypes";
  }

  bool MayJoin(const Node& a, const Node& b) const {
    return is_candidate_[a.id()] && is_candidate_[b.id()] && a.device == b.device;
  }

  // The least rise of the stage along an edge.
  int Rise(const Node& from, const Node& to) const {
    return is_candidate_[from.id()] && !MayJoin(from, to) ? 1 : 0;
  }

  // Back edges do no harm here: nothing after control flow is a candidate.
  void AssignEarliestStages() {
    for (const Node* node : order_) {
      ForEachUser(*node, [&](const Node& user) {
        stages_[user.id()] = std::max(stages_[user.id()], stages_[node->id()] + Rise(*node, user));
      });
    }
  }

  // Moves each region as late as its users allow, so that a side branch joins the region it feeds.
  void DelayRegions() {
    std::vector<Region> regions = Regions(/*join_siblings=*/false);
    auto stage_of = [&](const Region& region) { return stages_[region[0]->id()]; };
    std::ranges::stable_sort(regions, std::greater<>(), stage_of);
    constexpr int kNoUser = std::numeric_limits<int>::max();
    for (const Region& region : regions) {
      const int stage = stage_of(region);
      int latest = kNoUser;
      for (const Node* node : region) {
        ForEachUser(*node, [&](const Node& user) {
          const int theirs = stages_[user.id()];
          if (theirs > stage) latest = std::min(latest, theirs - Rise(*node, user));
        });
      }
      if (latest == kNoUser) continue;
      for (const Node* node : region) stages_[node->id()] = latest;
    }
  }

  // The candidates of one stage and device that edges connect, or also a shared input.
  std::vector<Region> Regions(bool join_siblings) const {
    DisjointSets sets(editor_.graph().id_limit());
    absl::flat_hash_map<std::tuple<int, int, std::string_view>, int> first_readers;
    for (const Node* node : order_) {
      if (!is_candidate_[node->id()]) continue;
      const int stage = stages_[node->id()];
      ForEachUser(*node, [&](const Node& user) {
        if (MayJoin(*node, user) && stages_[user.id()] == stage) sets.Unite(node->id(), user.id());
      });
      if (!join_siblings) continue;
      for (const Value input : node->inputs()) {
        if (input.node->Is("Const")) continue;
        const auto first =
            first_readers.try_emplace({input.node->id(), stage, node->device}, node->id());
        sets.Unite(node->id(), first.first->second);
      }
    }
    std::vector<Region> regions;
    absl::flat_hash_map<int, size_t> index_of;
    for (Node* node : order_) {
      if (!is_candidate_[node->id()]) continue;
      const auto [entry, is_new] = index_of.try_emplace(sets.Find(node->id()), regions.size());
      if (is_new) regions.emplace_back();
      regions[entry->second].push_back(node);
    }
    return regions;
  }

  bool IsWorthCompiling(const Region& region) const {
    if (mode_ == Clustering::kAlways) return true;
    int ops = 0;
    for (const Node* node : region) {
      if (node->attrs().Bool(kCompileMark)) return true;
      if (node->Has(Trait::kIdentity)) continue;
      if (++ops >= kMinOps || IsKnownToBeLarge(*node)) return true;
    }
    return false;
  }

  const PassContext& context_;
  const Editor& editor_;
  Clustering mode_;
  std::vector<Node*> order_;
  std::vector<bool> is_candidate_;
  std::vector<int> stages_;
};

absl::Status Cluster(const PassContext& context) {
  ASSIGN_OR_RETURN(std::vector<Node*> order, context.editor.Survey());
  for (const Node* node : order) {
    if (!node->Has(Trait::kCall) || !node->attrs().Bool(kMustCompileMark)) continue;
    RETURN_IF_ERROR(CheckCompilable(*node, context.editor.graph().header().library));
  }
  int number = 0;
  for (const Region& region : Clusterer(context, std::move(order)).FindClusters()) {
    if (!context.journal.HasFuel()) break;
    const std::string name = absl::StrCat("cluster_", number++);
    for (Node* node : region) context.editor.graph().SetAttr(node, kClusterAttr, name);
    Event event = context.EventAt(kFormCluster, *region.front());
    context.Log(kFormCluster, std::move(event), region);
  }
  return absl::OkStatus();
}

}  // namespace

Pass ClusteringPass() {
  return {
      .name = "clustering", .run = Cluster, .is_asked_for = [](const OptimizerOptions& options) {
        return options.clustering != Clustering::kNone;
      }};
}

}  // namespace graphopt
