#include "optimizer/freezing/freezing.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "optimizer/freezing/handle_flow.h"

namespace graphopt {
namespace {

// Nodes with equal keys are one variable.
std::string KeyOf(const NodeSpec& variable) {
  const std::string& shared = variable.attrs.String("shared_name");
  return shared.empty() ? variable.name : shared;
}

// The nodes whose references `node` takes as such. Of a custom op, that may be any.
std::vector<std::string_view> ReferencesOf(const NodeSpec& node, const FunctionLibrary& library) {
  const OpDef* const op = FindOp(node.op);
  std::vector<std::string_view> nodes;
  size_t input = 0;
  auto take = [&](int64_t count, bool is_reference) {
    for (; count > 0 && input < node.inputs.size(); --count, ++input) {
      if (is_reference) nodes.push_back(TensorName::Parse(node.inputs[input]).node);
    }
  };
  if (op == nullptr) {
    take(std::ssize(node.inputs), !library.functions.contains(node.op));
  } else {
    for (const ArgDef& arg : op->inputs) take(arg.Count(node.attrs), arg.is_ref);
  }
  return nodes;
}

// From an argument's index to the dtype of the value that takes the place of its handle.
using Frozen = std::map<int, DType>;

void SetListedType(NodeSpec& node, std::string_view attr, int index, DType dtype) {
  AttrList list = node.attrs.List(attr);
  if (index >= std::ssize(list.types)) return;
  list.types[index] = dtype;
  node.attrs.Set(attr, std::move(list));
}

// The arguments of a BatchFunction go on in a second list.
void SetArgumentType(NodeSpec& node, std::string_view attr, int index, DType dtype) {
  const int listed = static_cast<int>(node.attrs.List(attr).types.size());
  if (index < listed) {
    SetListedType(node, attr, index, dtype);
  } else {
    SetListedType(node, "Tcaptured", index - listed, dtype);
  }
}

class Freezer {
 public:
  explicit Freezer(FunctionLibrary& library) : library_(library), tracer_(library) {}

  // Changes the users of the handles, whose origins are keys of `dtypes`.
  HandleFlow Rewrite(std::vector<NodeSpec>& nodes, const std::map<std::string, int>& handles,
                     const Frozen& dtypes) {
    HandleFlow flow = tracer_.Trace(nodes, handles);
    std::vector<NodeSpec> added;

    for (NodeSpec& node : nodes) {
      Frozen inputs;
      for (int input = 0; input < std::ssize(node.inputs); ++input) {
        if (const std::optional<int> origin = flow.OriginOf(node.inputs[input]))
          inputs[input] = dtypes.at(*origin);
      }
      if (inputs.empty()) continue;
      for (const char* stale :
           {"_output_shapes", "_read_only_resource_inputs", "_handle_dtypes", "_handle_shapes"})
        node.attrs.Erase(stale);
      node.extra.clear();
      if (const Callees callees = Callees::Of(node, library_); callees.names.empty()) {
        RewriteOp(node, inputs, added);
      } else {
        RewriteCall(node, callees, inputs);
      }
    }
    std::ranges::move(added, std::back_inserter(nodes));
    return flow;
  }

 private:
  void RewriteOp(NodeSpec& node, const Frozen& inputs, std::vector<NodeSpec>& added) const {
    const DType dtype = inputs.begin()->second;
    const AttrMap old = node.attrs;
    auto become = [&](const char* op, AttrMap attrs) {
      node.op = op;
      node.attrs = std::move(attrs);
    };
    if (node.op == "ReadVariableOp") {
      become("Identity", {{"T", dtype}});
    } else if (node.op == "VariableShape") {
      become("Shape", {{"T", dtype},
                       {"out_type", old.Find("out_type") ? old.Type("out_type") : DType::kInt32}});
    } else if (node.op == "ResourceGatherNd") {
      become("GatherNd", {{"Tparams", dtype}, {"Tindices", old.Type("Tindices")}});
    } else if (node.op == "ResourceGather") {
      const NodeSpec& axis = added.emplace_back(ConstantSpec(
          node.name + "/frozen_axis", Tensor::Scalar(static_cast<int32_t>(old.Int("batch_dims")))));
      if (!in_function_)
        added.back().inputs = {
            "^" + std::string(TensorName::Parse(node.inputs[1]).node)};  // For its frame.
      node.inputs.insert(node.inputs.begin() + 2,
                         in_function_ ? axis.name + ":output:0" : axis.name);
      become("GatherV2", {{"Tparams", dtype},
                          {"Tindices", old.Type("Tindices")},
                          {"Taxis", DType::kInt32},
                          {"batch_dims", old.Int("batch_dims")}});
    } else if (node.op == "VarIsInitializedOp" || node.op == "DisableCopyOnRead") {
      node.inputs[0] = "^" + node.inputs[0].substr(0, node.inputs[0].find(':'));
      if (in_function_) node.inputs.erase(node.inputs.begin());
      node.op == "DisableCopyOnRead"
          ? become("NoOp", {})
          : become("Const", ConstantSpec("", Tensor::Scalar(true)).attrs);
    } else if (node.op == "IdentityN") {
      for (const auto& [input, its_dtype] : inputs) SetListedType(node, "T", input, its_dtype);
    } else {
      node.attrs.Set("T", dtype);
    }
  }

  void RewriteCall(NodeSpec& node, const Callees& callees, const Frozen& inputs) {
    Frozen arguments;
    for (const auto& [input, dtype] : inputs) {
      arguments[input - callees.first_input] = dtype;
      SetArgumentType(node, callees.is_loop ? "T" : "Tin", input - callees.first_input, dtype);
    }
    if (AttrList shapes = node.attrs.List("output_shapes");
        callees.is_loop && shapes.shapes.size() > inputs.rbegin()->first) {
      for (const auto& [input, dtype] : inputs) shapes.shapes[input] = Shape();
      node.attrs.Set("output_shapes", std::move(shapes));
    }
    if (library_.functions.contains(node.op)) node.op = Specialize(node.op, arguments);
    for (const char* attr : {"f", "cond", "body", "then_branch", "else_branch"}) {
      const FunctionRef* const callee = node.attrs.Find<FunctionRef>(attr);
      if (callee != nullptr && std::ranges::count(callees.names, callee->name) > 0) {
        node.attrs.Set(attr, FunctionRef{Specialize(callee->name, arguments), callee->attrs});
      }
    }
    if (AttrList branches = node.attrs.List("branches"); !branches.functions.empty()) {
      for (FunctionRef& branch : branches.functions)
        branch.name = Specialize(branch.name, arguments);
      node.attrs.Set("branches", std::move(branches));
    }
  }

  std::string Specialize(const std::string& name, const Frozen& arguments) {
    if (const auto known = copies_.find({name, arguments}); known != copies_.end())
      return known->second;
    auto copy = std::make_shared<FunctionSpec>(*library_.functions.at(name));
    std::map<std::string, int> handles;
    for (const auto& [index, dtype] : arguments) {
      copy->signature.inputs[index].type = dtype;
      handles[copy->signature.inputs[index].name] = index;
    }
    const std::vector<NodeSpec> before = copy->nodes;
    const bool was_in_function = std::exchange(in_function_, true);
    const HandleFlow flow = Rewrite(copy->nodes, handles, arguments);
    in_function_ = was_in_function;
    for (ArgDef& result : copy->signature.outputs) {
      if (const std::optional<int> origin = flow.OriginOf(copy->results[result.name]))
        result.type = arguments.at(*origin);
    }
    RenameResults(before, *copy);
    // These say what the arguments were.
    copy->extra.clear();

    copy->attrs.Erase("_input_shapes");
    do {
      copy->signature.name += "_frozen";
    } while (library_.functions.contains(copy->signature.name));
    library_.functions[copy->signature.name] = copy;
    return copies_[{name, arguments}] = copy->signature.name;
  }

  // A function names a result by its op's signature. All ops that replace others call theirs
  // "output".
  static void RenameResults(std::span<const NodeSpec> before, FunctionSpec& function) {
    absl::flat_hash_set<std::string_view> replaced;
    for (size_t i = 0; i < before.size(); ++i) {
      if (before[i].op != function.nodes[i].op && FindOp(before[i].op) != nullptr)
        replaced.insert(before[i].name);
    }
    auto rename = [&](std::string& tensor) {
      const std::string node = tensor.substr(0, tensor.find(':'));
      if (node != tensor && replaced.contains(node)) tensor = node + ":output:0";
    };
    for (NodeSpec& node : function.nodes) std::ranges::for_each(node.inputs, rename);
    for (auto& [name, tensor] : function.results) rename(tensor);
  }

  FunctionLibrary& library_;
  HandleTracer tracer_;
  bool in_function_ = false;
  std::map<std::pair<std::string, Frozen>, std::string> copies_;
};

}  // namespace

NodeSpec ConstantSpec(std::string name, const Tensor& value) {
  return {.name = std::move(name),
          .op = "Const",
          .attrs = {{"dtype", value.dtype()}, {"value", value}}};
}

bool IsVariable(const NodeSpec& node) { return OpHas(node.op, Trait::kVariable); }

std::set<std::string> ReadOnlyVariables(const GraphSpec& graph,
                                        std::span<const std::string> exposed) {
  const FunctionLibrary& library = graph.header.library;
  std::map<std::string, int> handles;
  absl::flat_hash_set<std::string_view> referenced;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    if (graph.nodes[index].op == "VarHandleOp") handles[graph.nodes[index].name] = index;
    for (const std::string_view name : ReferencesOf(graph.nodes[index], library))
      referenced.insert(name);
  }
  HandleFlow flow = HandleTracer(library).Trace(graph.nodes, handles);
  for (const std::string& tensor : exposed) flow.escaped.insert(flow.OriginOf(tensor).value_or(-1));

  absl::flat_hash_set<std::string> written;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const NodeSpec& node = graph.nodes[index];
    if (IsVariable(node) && (flow.escaped.contains(index) || referenced.contains(node.name)))
      written.insert(KeyOf(node));
  }
  for (const auto& [name, function] : library.functions) {
    for (const NodeSpec& node : function->nodes) {
      if (IsVariable(node)) written.insert(KeyOf(node));
    }
  }
  std::set<std::string> read_only;
  for (const NodeSpec& node : graph.nodes) {
    if (IsVariable(node) && !written.contains(KeyOf(node))) read_only.insert(node.name);
  }
  return read_only;
}

void FreezeVariables(GraphSpec& graph, const std::map<std::string, Tensor>& values) {
  std::map<std::string, int> handles;
  Frozen dtypes;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    NodeSpec& node = graph.nodes[index];
    const auto value = values.find(node.name);
    if (value == values.end()) continue;
    if (node.op == "VarHandleOp") handles[node.name] = index;
    dtypes[index] = value->second.dtype();
    NodeSpec constant = ConstantSpec(node.name, value->second);
    constant.inputs = std::move(node.inputs);
    constant.device = std::move(node.device);
    node = std::move(constant);
  }
  Freezer(graph.header.library).Rewrite(graph.nodes, handles, dtypes);
}

}  // namespace graphopt
