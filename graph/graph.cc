#include "graph/graph.h"

#include <algorithm>

#include "absl/log/check.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"

namespace graphopt {
namespace {

constexpr int kMaxOpaquePort = 1 << 16;

void NameUnknownSizes(int node_id, int port, Shape& shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!shape[axis].anonymous()) continue;
    shape[axis] = SymbolAt(node_id, port, axis);
  }
}

void Forget(ValueType& type) { type = {.dtype = type.dtype, .is_ref = type.is_ref}; }

absl::Status ApplyShapeRule(const Node& node, std::span<ValueType> types) {
  if (node.op().shape_rule == nullptr) return absl::OkStatus();
  absl::InlinedVector<const ValueType*, 4> inputs;
  for (const Value input : node.inputs()) {
    if (input.dtype() == DType::kUnknown) return absl::OkStatus();
    inputs.push_back(&input.type());
  }
  ShapeContext context(node.op(), node.attrs(), inputs, types);
  RETURN_IF_ERROR(node.op().shape_rule(context));
  for (const ValueType& type : types) {
    if (type.shape.rank() > kMaxRank) return Invalid("a result's rank is over ", kMaxRank);
  }
  return absl::OkStatus();
}

}  // namespace

std::string Value::name() const { return TensorName{node->name(), port}.ToString(); }

absl::Status Node::Blame(const absl::Status& status) const {
  return status.ok() ? status : WithContext(status, DescribeNode(name_, op_->name));
}

Graph Graph::Clone() const {
  Graph copy(header_);
  copy.opaque_ops_ = opaque_ops_;
  copy.stale_ = stale_;
  // Ids stay, as symbols are named after them.
  copy.nodes_.reserve(nodes_.size());
  for (const auto& node : nodes_) copy.nodes_.push_back(std::make_unique<Node>(*node));
  auto twin = [&](const Node* node) { return copy.nodes_[node->id_].get(); };
  auto twins = [&](const NodeSet& nodes) {
    NodeSet result;
    for (const Node* node : nodes) result.insert(result.end(), twin(node));
    return result;
  };
  for (Node* node : copy.nodes()) {
    copy.by_name_[node->name_] = node;
    for (Value& input : node->inputs_) input.node = twin(input.node);
    for (Use& use : node->uses_) use.user = twin(use.user);
    node->control_inputs_ = twins(node->control_inputs_);
    node->control_users_ = twins(node->control_users_);
  }
  return copy;
}

std::vector<Node*> Graph::nodes() const {
  std::vector<Node*> live;
  live.reserve(by_name_.size());
  for (const auto& node : nodes_) {
    if (!node->removed_) live.push_back(node.get());
  }
  return live;
}

Node* Graph::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

absl::StatusOr<Node*> Graph::NodeNamed(std::string_view name) const {
  if (Node* node = Find(name)) return node;
  std::vector<std::string_view> names;
  for (const Node* node : nodes()) names.emplace_back(node->name_);
  return absl::NotFoundError(
      absl::StrCat("the graph has no node \"", name, "\"", DidYouMean(name, names)));
}

absl::StatusOr<Value> Graph::ValueNamed(std::string_view tensor_name) const {
  const TensorName name = TensorName::Parse(tensor_name);
  ASSIGN_OR_RETURN(Node* const node, NodeNamed(name.node));
  if (name.port < kMaxOpaquePort) EnsureOpaqueResult(node, name.port);
  if (name.port >= node->num_outputs()) {
    return Invalid("there is no tensor \"", tensor_name,
                   "\": ", DescribeNode(node->name_, node->op_->name), " has ", node->num_outputs(),
                   node->num_outputs() == 1 ? " result" : " results");
  }
  return node->output(name.port);
}

std::string Graph::UnusedName(std::string_view wish) {
  std::string name(wish);
  while (by_name_.contains(name)) name = absl::StrCat(wish, "_", ++last_suffix_[wish]);
  return name;
}

const OpDef& Graph::ResolveOp(std::string_view name) {
  if (const OpDef* op = FindOp(name)) return *op;
  const auto& functions = header_.library.functions;
  if (const auto found = functions.find(name); found != functions.end()) {
    return found->second->signature;
  }
  std::shared_ptr<const OpDef>& op = opaque_ops_[name];
  if (op == nullptr) {
    op = std::make_shared<OpDef>(
        OpDef{.name = std::string(name), .traits = Trait::kOpaque | Trait::kStateful});
  }
  return *op;
}

Node* Graph::NewNode(std::string name, const OpDef& op) {
  Node* node = nodes_.emplace_back(std::make_unique<Node>()).get();
  node->id_ = id_limit() - 1;
  node->name_ = std::move(name);
  node->op_ = &op;
  by_name_[node->name_] = node;
  return node;
}

absl::StatusOr<Node*> Graph::AddNode(std::string name, std::string_view op,
                                     std::span<const Value> inputs, AttrMap attrs) {
  if (by_name_.contains(name)) return Invalid("two nodes are named \"", name, "\"");
  const OpDef& def = ResolveOp(op);
  absl::InlinedVector<DType, 4> dtypes;
  for (const Value input : inputs) dtypes.push_back(input.dtype());
  absl::StatusOr<std::vector<ValueType>> types = BindSignature(def, attrs, dtypes);
  if (!types.ok()) return WithContext(types.status(), DescribeNode(name, op));

  Node* node = NewNode(std::move(name), def);
  node->attrs_ = std::move(attrs);
  node->types_ = *std::move(types);
  node->inputs_.resize(inputs.size());
  node->use_positions_.resize(inputs.size());
  for (int i = 0; i < node->num_inputs(); ++i) Connect(node, i, inputs[i]);
  Infer(node);
  return node;
}

Node* Graph::AddConst(std::string_view wish, Tensor value) {
  AttrMap attrs = {{"dtype", value.dtype()}};
  attrs.Set("value", std::move(value));
  return AddNode(UnusedName(wish), "Const", {}, std::move(attrs)).value();
}

void Graph::DisconnectInputs(Node* node) {
  for (int i = 0; i < node->num_inputs(); ++i) Disconnect(node, i);
  node->inputs_.clear();
  for (Node* input : node->control_inputs_) input->control_users_.erase(node);
  node->control_inputs_.clear();
}

void Graph::RemoveNode(Node* node) {
  CHECK(node->uses_.empty() && node->control_users_.empty()) << node->name_ << " is in use";
  DisconnectInputs(node);
  by_name_.erase(node->name_);
  node->removed_ = true;
  node->attrs_ = {};  // These two may hold large constants.
  node->types_ = {};
}

int Graph::RemoveAllButInputsOf(std::span<Node* const> roots) {
  std::vector<bool> needed(nodes_.size());
  std::vector<Node*> pending(roots.begin(), roots.end());
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (needed[node->id_]) continue;
    needed[node->id_] = true;
    for (const Value input : node->inputs_) pending.push_back(input.node);
    pending.insert(pending.end(), node->control_inputs_.begin(), node->control_inputs_.end());
  }
  std::vector<Node*> unneeded = nodes();
  std::erase_if(unneeded, [&](const Node* node) { return needed[node->id_]; });
  for (Node* node : unneeded) DisconnectInputs(node);
  for (Node* node : unneeded) RemoveNode(node);
  return static_cast<int>(unneeded.size());
}

void Graph::Rename(Node* node, std::string name) {
  by_name_.erase(node->name_);
  node->name_ = std::move(name);
  CHECK(by_name_.emplace(node->name_, node).second) << node->name_ << " is taken";
}

void Graph::EnsureOpaqueResult(Node* node, int port) {
  if (node->Has(Trait::kOpaque) && port >= node->num_outputs()) node->types_.resize(port + 1);
}

void Graph::Connect(Node* node, int index, Value value) {
  node->inputs_[index] = value;
  node->use_positions_[index] = static_cast<int>(value.node->uses_.size());
  value.node->uses_.push_back({node, index});
}

void Graph::Disconnect(Node* node, int index) {
  auto& uses = node->inputs_[index].node->uses_;
  const int position = node->use_positions_[index];
  const Use moved = uses.back();
  uses[position] = moved;
  moved.user->use_positions_[moved.input] = position;
  uses.pop_back();
}

void Graph::SetInput(Node* node, int index, Value value) {
  Disconnect(node, index);
  Connect(node, index, value);
  MarkStale(node);
}

void Graph::ReplaceAllUses(Value from, Value to) {
  const std::vector<Use> uses(from.node->uses_.begin(), from.node->uses_.end());
  for (const Use use : uses) {
    if (use.user->input(use.input) == from) SetInput(use.user, use.input, to);
  }
}

void Graph::SetAttr(Node* node, std::string_view name, AttrValue value) {
  node->attrs_.Set(name, std::move(value));
  MarkStale(node);
}

void Graph::EraseAttr(Node* node, std::string_view name) {
  node->attrs_.Erase(name);
  MarkStale(node);
}

void Graph::AddControlEdge(Node* from, Node* to) {
  from->control_users_.insert(to);
  to->control_inputs_.insert(from);
}

void Graph::RemoveControlEdge(Node* from, Node* to) {
  from->control_users_.erase(to);
  to->control_inputs_.erase(from);
}

void Graph::MarkFed(Value value) {
  value.node->fed_ports_.push_back(value.port);
  MarkStale(value.node);
}

void Graph::MarkStale(Node* node) {
  if (std::exchange(node->stale_, true)) return;
  stale_.push_back(node->id_);
  std::ranges::push_heap(stale_, std::greater<>());
}

bool Graph::Infer(Node* node) {
  absl::InlinedVector<ValueType, 1> types;
  types.reserve(node->types_.size());
  for (const ValueType& type : node->types_)
    types.push_back({.dtype = type.dtype, .is_ref = type.is_ref});
  node->shape_error_ = ApplyShapeRule(*node, types);
  if (!node->shape_error_.ok()) std::ranges::for_each(types, Forget);
  for (const int port : node->fed_ports_) {
    Forget(types[port]);
    if (node->Has(Trait::kInput)) types[port].shape = node->attrs_.Get<Shape>("shape");
  }
  for (int port = 0; port < node->num_outputs(); ++port) {
    NameUnknownSizes(node->id_, port, types[port].shape);
  }
  const bool changed = !std::ranges::equal(types, node->types_);
  std::ranges::move(types, node->types_.begin());  // An equal constant may have another buffer.
  return changed;
}

std::vector<Node*> Graph::Refine() {
  std::vector<Node*> visited;
  while (!stale_.empty()) {
    std::ranges::pop_heap(stale_, std::greater<>());
    Node* node = nodes_[stale_.back()].get();
    stale_.pop_back();
    node->stale_ = false;
    if (node->removed_) continue;
    visited.push_back(node);
    if (!Infer(node)) continue;
    for (const Use use : node->uses_) MarkStale(use.user);
  }
  return visited;
}

}  // namespace graphopt
