#include "optimizer/engine/patch.h"

#include "kernels/prepare.h"
#include "optimizer/engine/pass.h"

namespace graphopt {

Patch::Patch(const PassContext& context, const Match& match)
    : context_(context),
      editor_(context.editor),
      root_(match.root()),
      inner_nodes_(match.inner_nodes()) {}

bool Patch::HasOneUse(const Node& node) const {
  return node.uses().size() == 1 && node.control_users().empty() && !IsKept(node);
}

std::vector<bool> Patch::UsedResults() const {
  std::vector<bool> used(root_.num_outputs());
  std::fill_n(used.begin(), editor_.LastKeptPort(root_) + 1, true);
  for (const Use use : root_.uses()) used[use.user->input(use.input).port] = true;
  return used;
}

Node* Patch::LookThrough(Value value, const OpSet& ops) {
  if (value.port != 0 || !ops.Contains(value.node->op()) || !IsTransparent(*value.node)) {
    return nullptr;
  }
  inner_nodes_.push_back(value.node);
  return value.node;
}

Value Patch::Emit(std::string_view op, Inputs inputs, AttrMap attrs, std::string_view role) {
  Graph& graph = editor_.graph();
  // The real name may be that of a node which this rewrite removes, so it is given last.
  absl::StatusOr<Node*> node =
      graph.AddNode(graph.UnusedName("_patch"), op, inputs, std::move(attrs));
  if (!node.ok()) {
    status_.Update(node.status());
    return root_.output();  // Lets the rule finish.
  }
  new_nodes_.push_back({*node, root_.name(), role});
  return (*node)->output();
}

Value Patch::EmitLike(const Node& original, Inputs inputs, const AttrMap& changes) {
  AttrMap attrs = original.attrs();
  for (const ArgDef& arg : original.op().inputs) {
    for (const std::string* implied : {&arg.type_attr, &arg.number_attr, &arg.type_list_attr}) {
      if (!implied->empty()) attrs.Erase(*implied);
    }
  }
  for (const auto& [name, value] : changes.entries()) attrs.Set(name, value);
  const Value result = Emit(original.op().name, inputs, std::move(attrs));
  if (status_.ok()) new_nodes_.back().origin = original.name();
  return result;
}

Value Patch::EmitConstant(Tensor value, std::string_view role) {
  AttrMap attrs = {{"dtype", value.dtype()}};
  attrs.Set("value", std::move(value));
  return Emit("Const", {}, std::move(attrs), role);
}

Value Patch::EmitScalar(DType dtype, double value, std::string_view role) {
  return EmitConstant(Tensor::ScalarOf(dtype, value), role);
}

Value Patch::EmitIndices(const Dims& values, std::string_view role, DType dtype) {
  auto fits = [](int64_t value) { return std::in_range<int32_t>(value); };
  if (!std::ranges::all_of(values, fits)) dtype = DType::kInt64;
  return EmitConstant(Tensor::OfIndices(dtype, {std::ssize(values)}, values), role);
}

std::optional<Value> Patch::EmitFolded(std::string_view op, absl::Span<const Tensor> inputs,
                                       std::string_view role) {
  absl::StatusOr<std::vector<Tensor>> results = Evaluate(op, inputs);
  if (!results.ok()) return std::nullopt;
  return EmitConstant(std::move(results->front()), role);
}

std::vector<Value> ResultsOf(Node& node) {
  std::vector<Value> results(std::max(node.num_outputs(), 1));
  for (int port = 0; port < std::ssize(results); ++port) results[port] = node.output(port);
  return results;
}

bool Patch::IsNew(const Node& node) const {
  return !new_nodes_.empty() && node.id() >= new_nodes_.front().node->id();
}

void Patch::Discard() {
  for (; !new_nodes_.empty(); new_nodes_.pop_back()) {
    editor_.graph().RemoveNode(new_nodes_.back().node);
  }
}

}  // namespace graphopt
