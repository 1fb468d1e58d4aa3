#include "executor/models/state_nodes.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "optimizer/freezing/freezing.h"

namespace graphopt {
namespace {

std::string Scoped(std::string_view holder, std::string_view part) {
  return absl::StrCat("graphopt_state/", holder, "/", part);
}

std::string StateAssignName(std::string_view holder) { return Scoped(holder, "assign"); }

bool IsTable(std::string_view op) {
  return op == "MutableHashTableV2" || op == "MutableHashTableOfTensorsV2" ||
         op == "MutableDenseHashTableV2";
}

Tensor Strings(const std::vector<std::string>& strings) {
  return Tensor::Of({std::ssize(strings)}, strings);
}

// The inputs of a SaveV2 or a RestoreV2, after the prefix, for whole tensors of these names.
void AddNames(const std::vector<std::string>& names, NodeSpec& op, std::vector<NodeSpec>& nodes) {
  op.inputs.push_back(nodes.emplace_back(ConstantSpec(op.name + "/names", Strings(names))).name);
  op.inputs.push_back(nodes
                          .emplace_back(ConstantSpec(
                              op.name + "/slices", Strings(std::vector<std::string>(names.size()))))
                          .name);
}

}  // namespace

bool HoldsState(const NodeSpec& node) { return IsVariable(node) || IsTable(node.op); }

StateReading AddStateReading(const NodeSpec& holder, std::string_view purpose,
                             std::vector<NodeSpec>& nodes) {
  auto add = [&](std::string_view part, const char* op, AttrMap attrs) {
    return nodes
        .emplace_back(NodeSpec{.name = Scoped(holder.name, absl::StrCat(purpose, "/", part)),
                               .op = op,
                               .inputs = {holder.name},
                               .attrs = std::move(attrs)})
        .name;
  };
  if (IsTable(holder.op)) {
    const std::string both = add(
        "read", "LookupTableExportV2",
        {{"Tkeys", holder.attrs.Type("key_dtype")}, {"Tvalues", holder.attrs.Type("value_dtype")}});
    return {"", {both, both + ":1"}};
  }
  const DType dtype = holder.attrs.Type("dtype");
  if (holder.op == "VarHandleOp")
    return {add("is_set", "VarIsInitializedOp", {}),
            {add("read", "ReadVariableOp", {{"dtype", dtype}})}};
  return {add("is_set", "IsVariableInitialized", {{"dtype", dtype}}),
          {add("read", "Identity", {{"T", dtype}})}};
}

std::string StateValueName(std::string_view holder, size_t index) {
  return Scoped(holder, absl::StrCat("value_", index));
}

void AddRestoring(std::span<const FrozenModel::Holder> holders, std::vector<NodeSpec>& nodes) {
  NodeSpec all = {.name = std::string(kRestoreNode), .op = "NoOp"};
  for (const auto& [node, op, values] : holders) {
    NodeSpec assign = {.name = StateAssignName(node), .inputs = {node}};
    for (const CheckpointItem& item : values)
      assign.inputs.push_back(nodes.emplace_back(ConstantSpec(item.name, item.value)).name);
    const DType dtype = values[0].value.dtype();
    if (IsTable(op)) {
      assign.op = "LookupTableImportV2";
      assign.attrs = {{"Tin", dtype}, {"Tout", values[1].value.dtype()}};
    } else {
      assign.op = op == "VarHandleOp" ? "AssignVariableOp" : "Assign";
      assign.attrs = op == "VarHandleOp" ? AttrMap{{"dtype", dtype}}
                                         : AttrMap{{"T", dtype}, {"validate_shape", false}};
    }
    all.inputs.push_back("^" + assign.name);
    nodes.push_back(std::move(assign));
  }
  if (!holders.empty()) nodes.push_back(std::move(all));
}

Saver AddSaver(std::span<const FrozenModel::Holder> holders, std::vector<NodeSpec>& nodes) {
  const std::string prefix = "graphopt_state/prefix";
  const std::string saved = "graphopt_state/saved";
  Saver saver = {prefix + ":0", saved + ":0", std::string(kRestoreNode)};
  absl::flat_hash_map<std::string, NodeSpec*> by_name;
  for (NodeSpec& node : nodes) by_name[node.name] = &node;
  std::vector<NodeSpec> added = {ConstantSpec(prefix, Tensor::Scalar<std::string>("model"))};
  std::vector<std::string> names;
  std::vector<std::string> tensors;
  AttrList dtypes;
  for (const auto& [node, op, values] : holders) {
    const StateReading reading = AddStateReading(*by_name.at(node), "save", added);
    tensors.insert(tensors.end(), reading.values.begin(), reading.values.end());
    if (!IsTable(op))
      saver.variables.push_back(
          {node, StateAssignName(node), reading.values[0], op == "VarHandleOp"});
    for (const CheckpointItem& item : values) {
      names.push_back(item.name);
      dtypes.types.push_back(item.value.dtype());
      NodeSpec& restore = *by_name.at(item.name);
      restore = {.name = item.name,
                 .op = "RestoreV2",
                 .inputs = {prefix},
                 .attrs = {{"dtypes", AttrList{.types = {item.value.dtype()}}}}};
      AddNames({item.name}, restore, added);
    }
  }
  NodeSpec save = {.name = "graphopt_state/save",
                   .op = "SaveV2",
                   .inputs = {prefix},
                   .attrs = {{"dtypes", dtypes}}};
  AddNames(names, save, added);
  save.inputs.insert(save.inputs.end(), tensors.begin(), tensors.end());
  added.push_back({.name = saved,
                   .op = "Identity",
                   .inputs = {prefix, "^" + save.name},
                   .attrs = {{"T", DType::kString}}});
  added.push_back(std::move(save));
  std::ranges::move(added, std::back_inserter(nodes));
  return saver;
}

}  // namespace graphopt
