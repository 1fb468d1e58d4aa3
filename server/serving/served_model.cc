#include "server/serving/served_model.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "executor/models/frozen_model.h"
#include "glog/logging.h"
#include "graph/io/tensor_proto.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "proto/saved_model.pb.h"
#include "server/metrics.h"

namespace graphopt {
namespace {

constexpr size_t kMaxRoutes = 256;  // Each filter that a client names has its own.

template <typename Map>
std::vector<std::string> KeysOf(const Map& map) {
  const auto keys = std::views::keys(map);
  return {keys.begin(), keys.end()};
}

template <typename Map>
std::string Listed(const Map& map) {
  return absl::StrCat("{", absl::StrJoin(KeysOf(map), ","), "}");
}

// A placeholder that can stand in for the tensor.
std::string OfAnyShape(std::string_view tensor) {
  const TensorName name = TensorName::Parse(tensor);
  return absl::StrCat(name.node, "/_any_shape_", name.port);
}

using Declarations = google::protobuf::Map<std::string, tensorflow::TensorInfo>;

absl::StatusOr<ServedSignature::Port> PortOf(const std::string& key, const std::string& tensor,
                                             const Declarations& declared, const Graph& graph) {
  ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(tensor));
  const auto info = declared.find(key);
  const bool knows_less =
      !value.shape().has_rank() && info != declared.end() && info->second.has_tensor_shape();
  return ServedSignature::Port{
      tensor, value.dtype(),
      knows_less ? ShapeFromProto(info->second.tensor_shape()) : value.shape()};
}

absl::StatusOr<ServedSignature> Resolve(const Signature& signature,
                                        const tensorflow::SignatureDef& declared, Graph& graph) {
  ServedSignature served;
  for (const auto& [key, tensor] : signature.inputs) {
    ServedSignature::Port& input = served.inputs[key];
    ASSIGN_OR_RETURN(input, PortOf(key, tensor, declared.inputs(), graph));
    if (signature.defaults.contains(key)) input.fallback = signature.defaults.at(key);
    if (graph.Find(OfAnyShape(tensor)) != nullptr) continue;
    RETURN_IF_ERROR(
        graph.AddNode(OfAnyShape(tensor), "Placeholder", {}, {{"dtype", input.dtype}}).status());
  }
  for (const auto& [key, tensor] : signature.outputs) {
    ASSIGN_OR_RETURN(const Node* const node, graph.NodeNamed(TensorName::Parse(tensor).node));
    if (node->num_outputs() == 0) {
      served.targets.push_back(node->name());
    } else {
      ASSIGN_OR_RETURN(served.outputs[key], PortOf(key, tensor, declared.outputs(), graph));
    }
  }
  return served;
}

// Drawing from a seeded sequence counts, as later runs then get other numbers.
bool ChangesState(const NodeSpec& node) {
  const OpDef* const op = FindOp(node.op);
  if (op == nullptr || op->Has(Trait::kOnlyReads | Trait::kDebug | Trait::kControlFlow |
                               Trait::kIdentity | Trait::kOutput | Trait::kCall)) {
    return false;
  }
  for (const char* seed : {"seed", "seed2"}) {
    if (const auto* const value = node.attrs.Find<int64_t>(seed); value != nullptr && *value != 0) {
      return op->Has(Trait::kStateful);
    }
  }
  if (node.op.starts_with("TensorArray") || node.op.starts_with("Stack"))
    return false;  // They end with the run.
  // Those that take a list of handles, as _XlaRun does, only read.
  auto reaches_state = [](const ArgDef& input) {
    return input.is_ref || (input.type == DType::kResource && input.number_attr.empty());
  };
  return std::ranges::any_of(op->inputs, reaches_state) ||
         (op->Has(Trait::kStateful) && op->outputs.empty());
}

bool ChangesState(const GraphSpec& graph) {
  auto any_does = [](const std::vector<NodeSpec>& nodes) {
    return std::ranges::any_of(nodes, [](const NodeSpec& node) { return ChangesState(node); });
  };
  return any_does(graph.nodes) ||
         std::ranges::any_of(graph.header.library.functions,
                             [&](const auto& entry) { return any_does(entry.second->nodes); });
}

// A half-copied model may lack one that only a request would open.
absl::Status CheckAssets(const ModelFile& file) {
  for (const auto& [tensor, name] : file.assets) {
    if (std::error_code error; !std::filesystem::exists(file.AssetPath(name), error)) {
      return absl::NotFoundError(absl::StrCat("the asset ", file.AssetPath(name), " is missing"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> TakeFeeds(const ServedSignature& signature,
                                              NamedTensors& inputs) {
  for (const auto& [key, value] : inputs) {
    if (signature.inputs.contains(key)) continue;
    return Invalid("input tensor alias not found in signature: ", key,
                   ". Inputs expected to be in the set ", Listed(signature.inputs), ".");
  }
  std::vector<Tensor> feeds;
  for (const auto& [key, input] : signature.inputs) {
    const auto given = inputs.find(key);
    const Tensor& feed = feeds.emplace_back(given == inputs.end() ? input.fallback : given->second);
    if (!feed.valid()) {
      return Invalid("input \"", key, "\" is missing; the signature takes ",
                     Listed(signature.inputs));
    }
    if (feed.dtype() != input.dtype) {
      return Invalid("input \"", key, "\" is ", feed, ", but the signature takes ", input.dtype);
    }
  }
  return feeds;
}

absl::StatusOr<std::vector<std::string>> OutputKeys(const ServedSignature& signature,
                                                    std::span<const std::string> filter) {
  if (filter.empty()) return KeysOf(signature.outputs);
  std::set<std::string> keys;
  for (const std::string& key : filter) {
    if (!signature.outputs.contains(key)) {
      return Invalid("output tensor alias not found in signature: ", key,
                     " Outputs expected to be in the set ", Listed(signature.outputs), ".");
    }
    if (!keys.insert(key).second) return Invalid("duplicate output tensor alias: ", key);
  }
  return std::vector(keys.begin(), keys.end());
}

}  // namespace

ServedModel::ServedModel() { ++gauges.loaded_versions; }
ServedModel::~ServedModel() { --gauges.loaded_versions; }

absl::StatusOr<std::shared_ptr<ServedModel>> ServedModel::Load(const std::string& folder,
                                                               const ModelOptions& options) {
  ASSIGN_OR_RETURN(ModelFile file, ReadModelFile(folder, options.tags));
  RETURN_IF_ERROR(CheckAssets(file));
  SessionOptions session = options.session;
  RETURN_IF_ERROR(AddFilesOf(file, session.files));
  const Endpoints endpoints = EndpointsOf(file, KeysOf(file.signatures));
  ASSIGN_OR_RETURN(FrozenModel frozen, Freeze(std::move(file), endpoints));
  ASSIGN_OR_RETURN(Graph graph, Link(std::exchange(frozen.file.graph, {})));

  std::shared_ptr<ServedModel> model(new ServedModel);
  model->description_ = frozen.file.description;
  tensorflow::MetaGraphDef meta;
  if (!meta.ParseFromString(model->description_)) return Invalid("its signatures are damaged");
  for (const auto& [name, signature] : frozen.file.signatures) {
    absl::StatusOr<ServedSignature> served =
        Resolve(signature, meta.signature_def().at(name), graph);
    if (served.ok()) {
      (model->signatures_[name] = *std::move(served)).name = name;
    } else if (name == kDefaultSignature) {
      return WithContext(served.status(), "signature \"" + name + "\"");
    } else {
      LOG(WARNING) << folder << ": signature \"" << name << "\" is left out: " << served.status();
    }
  }
  RETURN_IF_ERROR(
      Initialize(frozen, model->session_.emplace(std::move(graph), std::move(session))));
  if (options.batching) model->batcher_.emplace(*options.batching);
  RETURN_IF_ERROR(model->PlanSignatures());
  return model;
}

absl::Status ServedModel::PlanSignatures() {
  absl::Status verdict = Invalid("it has no signature");
  for (const auto& [name, signature] : signatures_) {
    const absl::Status status =
        WithContext(RouteFor({&signature, KeysOf(signature.outputs), false}).status(),
                    "signature \"" + name + "\"");
    if (name == kDefaultSignature) RETURN_IF_ERROR(status);
    if (!verdict.ok()) verdict = status;
  }
  return verdict;
}

absl::StatusOr<const ServedSignature*> ServedModel::Find(std::string_view name) const {
  if (name.empty()) name = kDefaultSignature;
  if (const auto found = signatures_.find(name); found != signatures_.end()) return &found->second;
  return absl::FailedPreconditionError(absl::StrCat(
      "Serving signature key \"", name, "\" not found. The model has ", Listed(signatures_), "."));
}

absl::StatusOr<NamedTensors> ServedModel::Run(const ServedSignature& signature, NamedTensors inputs,
                                              std::span<const std::string> filter,
                                              const RunOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<Tensor> feeds, TakeFeeds(signature, inputs));
  ASSIGN_OR_RETURN(const std::vector<std::string> keys, OutputKeys(signature, filter));
  // TensorFlow Serving does not hold callers to the declared shapes, and many rely on that.
  bool is_as_declared = true;

  for (auto feed = feeds.begin(); const auto& [key, input] : signature.inputs) {
    is_as_declared &= input.shape.Admits((feed++)->dims());
  }
  ASSIGN_OR_RETURN(const Route route, RouteFor({&signature, keys, !is_as_declared}));
  const bool joins_batch = batcher_ && route.may_batch && !options.wait_for_compilation;
  ASSIGN_OR_RETURN(std::vector<Tensor> results, joins_batch
                                                    ? batcher_->Run(*route.callable, feeds, options)
                                                    : route.callable->Run(feeds, options));
  NamedTensors outputs;
  for (size_t i = 0; i < keys.size(); ++i) outputs.emplace(keys[i], std::move(results[i]));
  return outputs;
}

bool ServedModel::IsRepeatable(const ServedSignature& signature) {
  const absl::StatusOr<Route> route = RouteFor({&signature, KeysOf(signature.outputs), false});
  return route.ok() && route->is_repeatable;
}

absl::StatusOr<ServedModel::Route> ServedModel::RouteFor(const RouteKey& key) {
  std::unique_lock lock(mutex_);
  if (const auto found = routes_.find(key); found != routes_.end()) return found->second;
  lock.unlock();
  ASSIGN_OR_RETURN(Route route, Plan(key));
  lock.lock();
  if (routes_.size() >= kMaxRoutes) {
    std::erase_if(routes_, [](const auto& entry) {
      const auto& [signature, keys, takes_any_shape] = entry.first;
      return keys.size() < signature->outputs.size();
    });
  }
  return routes_.emplace(key, std::move(route)).first->second;
}

absl::StatusOr<ServedModel::Route> ServedModel::Plan(const RouteKey& key) {
  const auto& [signature, outputs, takes_any_shape] = key;
  Endpoints endpoints = {.targets = signature->targets};
  std::vector<Connection> connections;
  bool has_open_rows = !takes_any_shape;
  for (const auto& [name, input] : signature->inputs) {
    has_open_rows &= input.has_open_rows();
    endpoints.feeds.push_back(takes_any_shape ? OfAnyShape(input.tensor) : input.tensor);
    if (takes_any_shape) connections.push_back({endpoints.feeds.back(), input.tensor});
  }
  for (const std::string& name : outputs) {
    has_open_rows &= signature->outputs.at(name).has_open_rows();
    endpoints.fetches.push_back(signature->outputs.at(name).tensor);
  }
  ASSIGN_OR_RETURN(const auto callable, session_->PrepareConnected(endpoints, connections));
  const bool is_repeatable = !ChangesState(callable->PartitionGraph());
  return Route{callable, is_repeatable, is_repeatable && has_open_rows};
}

}  // namespace graphopt
