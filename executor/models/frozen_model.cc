#include "executor/models/frozen_model.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "executor/models/state_nodes.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "optimizer/freezing/freezing.h"

namespace graphopt {
namespace {

constexpr size_t kMostBytes = size_t{1900} << 20;
constexpr size_t kSmallBytes = 16 << 10;

std::string NodeOf(std::string_view tensor) { return std::string(TensorName::Parse(tensor).node); }

absl::StatusOr<std::vector<Tensor>> RunOnce(Session& session,
                                            const std::map<std::string, Tensor>& feeds,
                                            Endpoints endpoints) {
  if (endpoints.fetches.empty() && endpoints.targets.empty()) return std::vector<Tensor>();
  std::vector<Tensor> values;
  for (const auto& [name, value] : feeds) {
    endpoints.feeds.push_back(name);
    values.push_back(value);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<const Callable> callable, session.Prepare(endpoints));
  return callable->Run(values, {});
}

absl::StatusOr<GraphSpec> Pruned(const Graph& whole, const Endpoints& endpoints) {
  Graph graph = whole.Clone();
  std::vector<Node*> roots;
  for (const auto* names : {&endpoints.feeds, &endpoints.fetches, &endpoints.targets}) {
    for (const std::string& name : *names) {
      ASSIGN_OR_RETURN(roots.emplace_back(), graph.NodeNamed(NodeOf(name)));
    }
  }
  graph.RemoveAllButInputsOf(roots);
  return Unlink(graph);
}

// What the holders among `nodes` have after the restore op. Those that it leaves empty are left
// out.
absl::StatusOr<std::vector<FrozenModel::Holder>> Restore(Graph graph, const FrozenModel& model,
                                                         std::span<const NodeSpec> nodes) {
  const ModelFile& file = model.file;
  for (Node* node : graph.nodes())
    node->device.clear();  // They may be those of a cluster that trained it.
  SessionOptions options = SessionOptions::Unoptimized();
  RETURN_IF_ERROR(AddFilesOf(file, options.files));
  GraphSpec probes;
  Endpoints tests;
  std::vector<std::pair<const NodeSpec*, StateReading>> readings;
  for (const NodeSpec& node : nodes) {
    if (!HoldsState(node)) continue;
    const StateReading& reading =
        readings.emplace_back(&node, AddStateReading(node, "freeze", probes.nodes)).second;
    if (!reading.is_set.empty()) tests.fetches.push_back(reading.is_set);
  }
  RETURN_IF_ERROR(LinkInto(graph, std::move(probes.nodes)));
  Session session(std::move(graph), std::move(options));
  std::map<std::string, Tensor> feeds = model.AssetFeeds();
  feeds[file.saver->prefix_tensor] = Tensor::Scalar(file.checkpoint);
  RETURN_IF_ERROR(
      RunOnce(session, feeds, {.targets = {NodeOf(file.saver->restore_node)}}).status());

  ASSIGN_OR_RETURN(const std::vector<Tensor> are_set, RunOnce(session, {}, tests));
  auto is_set = are_set.begin();
  std::vector<FrozenModel::Holder> holders;
  Endpoints reads;
  for (const auto& [node, reading] : readings) {
    if (!reading.is_set.empty() && !*(is_set++)->data<bool>()) continue;
    holders.push_back({node->name, node->op, std::vector<CheckpointItem>(reading.values.size())});
    reads.fetches.insert(reads.fetches.end(), reading.values.begin(), reading.values.end());
  }
  ASSIGN_OR_RETURN(const std::vector<Tensor> values, RunOnce(session, {}, reads));
  auto value = values.begin();
  for (FrozenModel::Holder& holder : holders) {
    for (size_t i = 0; i < holder.values.size(); ++i)
      holder.values[i] = {StateValueName(holder.node, i), *value++};
  }
  return holders;
}

// If all are too many for a GraphDef, with room for the rest of it, only the small ones.
std::map<std::string, Tensor> ChooseConstants(std::span<const FrozenModel::Holder> holders,
                                              const std::set<std::string>& read_only) {
  std::map<std::string, Tensor> constants;
  size_t bytes = 0;
  for (const FrozenModel::Holder& holder : holders) {
    if (read_only.contains(holder.node))
      bytes += (constants[holder.node] = holder.values[0].value).byte_size();
  }
  if (bytes > kMostBytes)
    std::erase_if(constants,
                  [](const auto& entry) { return entry.second.byte_size() > kSmallBytes; });
  return constants;
}

}  // namespace

Endpoints FrozenModel::WithLoading(Endpoints endpoints) const {
  for (const auto& [tensor, name] : file.assets) endpoints.feeds.push_back(tensor);
  std::ranges::copy(Initializers(), std::back_inserter(endpoints.targets));
  for (const Holder& holder : holders) {
    endpoints.targets.push_back(holder.node);
    for (const CheckpointItem& value : holder.values) endpoints.feeds.push_back(value.name);
  }
  return endpoints;
}

std::vector<std::string> FrozenModel::Initializers() const {
  std::vector<std::string> nodes;
  if (!holders.empty()) nodes.emplace_back(kRestoreNode);
  if (!file.init_node.empty()) nodes.push_back(NodeOf(file.init_node));
  return nodes;
}

std::map<std::string, Tensor> FrozenModel::AssetFeeds() const {
  std::map<std::string, Tensor> feeds;
  for (const auto& [tensor, name] : file.assets)
    feeds[tensor] = Tensor::Scalar(file.AssetPath(name));
  return feeds;
}

Endpoints EndpointsOf(const ModelFile& model, std::span<const std::string> signatures) {
  absl::flat_hash_set<std::string_view> nodes;
  for (const NodeSpec& node : model.graph.nodes) nodes.insert(node.name);
  std::set<std::string> feeds;
  std::set<std::string> results;
  for (const std::string& key : signatures) {
    for (const auto& [name, tensor] : model.signatures.at(key).inputs) feeds.insert(tensor);
    for (const auto& [name, tensor] : model.signatures.at(key).outputs) results.insert(tensor);
  }
  Endpoints endpoints;
  for (const std::string& tensor : feeds) {
    if (nodes.contains(NodeOf(tensor))) endpoints.feeds.push_back(tensor);
  }
  for (const std::string& name : results) {
    if (nodes.contains(NodeOf(name)))
      (NodeOf(name) == name ? endpoints.targets : endpoints.fetches).push_back(name);
  }
  return endpoints;
}

// The checkpoint's files may be links to anywhere, as in a download cache. Only checksummed tensors
// come of them.
absl::Status AddFilesOf(const ModelFile& model, FileAccess& files) {
  if (!model.folder.empty()) RETURN_IF_ERROR(files.AddRoot(model.folder));
  for (const auto& [tensor, name] : model.assets) {
    if (model.Owns(model.AssetPath(name))) RETURN_IF_ERROR(files.AddRoot(model.AssetPath(name)));
  }
  if (model.checkpoint.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const CheckpointReader reader,
                   CheckpointReader::Open(model.checkpoint, std::identity()));
  RETURN_IF_ERROR(files.AddRoot(model.checkpoint + ".index"));
  for (int shard = 0; shard < reader.shards(); ++shard)
    RETURN_IF_ERROR(files.AddRoot(ShardPath(model.checkpoint, shard, reader.shards())));
  return absl::OkStatus();
}

absl::StatusOr<FrozenModel> Freeze(ModelFile model, const Endpoints& endpoints) {
  ASSIGN_OR_RETURN(Graph whole, Link(std::exchange(model.graph, {})));
  FrozenModel frozen = {std::move(model)};
  ModelFile& file = frozen.file;
  const Endpoints needed = frozen.WithLoading(endpoints);
  ASSIGN_OR_RETURN(file.graph, Pruned(whole, needed));
  if (file.saver && !file.checkpoint.empty()) {
    ASSIGN_OR_RETURN(frozen.holders, Restore(std::move(whole), frozen, file.graph.nodes));
  } else if (file.saver && !file.folder.empty() &&
             std::ranges::any_of(file.graph.nodes, IsVariable)) {
    return absl::NotFoundError(
        "it has variables, but no variables/variables.index: it is incomplete, or its checkpoint "
        "has the V1 format, which is not read");
  }
  file.saver.reset();
  file.checkpoint.clear();

  const std::map<std::string, Tensor> constants =
      ChooseConstants(frozen.holders, ReadOnlyVariables(file.graph, needed.fetches));
  FreezeVariables(file.graph, constants);
  std::erase_if(frozen.holders,
                [&](const FrozenModel::Holder& holder) { return constants.contains(holder.node); });
  AddRestoring(frozen.holders, file.graph.nodes);
  return frozen;
}

absl::Status Initialize(const FrozenModel& model, Session& session) {
  for (const std::string& node : model.Initializers())
    RETURN_IF_ERROR(RunOnce(session, model.AssetFeeds(), {.targets = {node}}).status());
  return absl::OkStatus();
}

void GiveAssetsTheirPaths(const FrozenModel& model, GraphSpec& graph) {
  for (const auto& [tensor, name] : model.file.assets) {
    const auto node = std::ranges::find(graph.nodes, NodeOf(tensor), &NodeSpec::name);
    if (node == graph.nodes.end()) continue;
    std::error_code ignored;
    const std::string path = std::filesystem::absolute(model.file.AssetPath(name), ignored);
    NodeSpec constant = ConstantSpec(node->name + "/graphopt_path", Tensor::Scalar(path));
    *node = {.name = node->name,
             .op = "PlaceholderWithDefault",
             .inputs = {constant.name},
             .attrs = {{"dtype", DType::kString}, {"shape", Shape::Scalar()}}};
    graph.nodes.insert(node, std::move(constant));
  }
}

absl::Status WriteFrozenModel(const FrozenModel& model, GraphSpec graph,
                              const std::string& folder) {
  ModelFile file = model.file;
  file.graph = std::move(graph);
  std::vector<CheckpointItem> state;
  for (const FrozenModel::Holder& holder : model.holders)
    state.insert(state.end(), holder.values.begin(), holder.values.end());
  if (!state.empty()) file.saver = AddSaver(model.holders, file.graph.nodes);
  return WriteSavedModel(file, state, folder);
}

}  // namespace graphopt
