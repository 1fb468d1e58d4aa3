#include "graph/io/graph_proto.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "graph/io/attr_proto.h"
#include "graph/names.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace tf = tensorflow;
using google::protobuf::RepeatedPtrField;

absl::StatusOr<std::vector<NodeSpec>> TakeNodes(RepeatedPtrField<tf::NodeDef>& protos,
                                                RepeatBudget& budget) {
  std::vector<NodeSpec> nodes;
  nodes.reserve(protos.size());
  for (tf::NodeDef& proto : protos) {
    ASSIGN_OR_RETURN(nodes.emplace_back(), TakeNode(proto, budget));
  }
  protos.Clear();
  return nodes;
}

std::vector<ArgDef> ArgsFromProto(const RepeatedPtrField<tf::OpDef::ArgDef>& protos) {
  std::vector<ArgDef> args;
  for (const tf::OpDef::ArgDef& proto : protos) {
    args.push_back({.name = proto.name(),
                    .type = static_cast<DType>(proto.type()),
                    .type_attr = proto.type_attr(),
                    .number_attr = proto.number_attr(),
                    .type_list_attr = proto.type_list_attr(),
                    .is_ref = proto.is_ref()});
  }
  return args;
}

// The whole signature stays in the message, for the sake of its descriptions and handle data.
absl::StatusOr<OpDef> SignatureFromProto(const tf::OpDef& proto, RepeatBudget& budget) {
  OpDef op{.name = proto.name(),
           .inputs = ArgsFromProto(proto.input_arg()),
           .outputs = ArgsFromProto(proto.output_arg()),
           .traits = proto.is_stateful() ? Trait::kCall | Trait::kStateful : Trait::kCall};
  for (const tf::OpDef::AttrDef& attr : proto.attr()) {
    AttrDef& def = op.attrs.emplace_back(AttrDef{.name = attr.name(), .kind = attr.type()});
    if (!attr.has_default_value()) continue;
    tf::AttrValue value = attr.default_value();
    ASSIGN_OR_RETURN(def.default_value, TakeAttr(value, budget));
  }
  return op;
}

// Makes `protos` list `items`. Each starts from the old message of its name, which `fill` updates.
template <typename Item, typename Proto, typename Fill>
void UpdateByName(const std::vector<Item>& items, RepeatedPtrField<Proto>& protos,
                  const Fill& fill) {
  absl::flat_hash_map<std::string, Proto> old;
  for (const Proto& proto : protos) old.emplace(proto.name(), proto);
  protos.Clear();
  for (const Item& item : items) {
    Proto& proto = *protos.Add() = old[item.name];
    proto.set_name(item.name);
    fill(item, proto);
  }
}

void FillArg(const ArgDef& arg, tf::OpDef::ArgDef& proto) {
  proto.set_type(static_cast<tf::DataType>(arg.type));
  proto.set_type_attr(arg.type_attr);
  proto.set_number_attr(arg.number_attr);
  proto.set_type_list_attr(arg.type_list_attr);
  proto.set_is_ref(arg.is_ref);
}

void FillAttrDef(const AttrDef& def, tf::OpDef::AttrDef& proto) {
  proto.set_type(def.kind);
  proto.clear_default_value();
  if (def.default_value) AttrToProto(*def.default_value, *proto.mutable_default_value());
}

void UpdateSignature(const FunctionSpec& function, tf::OpDef& proto) {
  const OpDef& op = function.signature;
  proto.set_name(op.name);
  proto.set_is_stateful(op.Has(Trait::kStateful));
  UpdateByName(op.inputs, *proto.mutable_input_arg(), FillArg);
  UpdateByName(op.outputs, *proto.mutable_output_arg(), FillArg);
  UpdateByName(op.attrs, *proto.mutable_attr(), FillAttrDef);

  const std::set<std::string> listed(proto.control_output().begin(), proto.control_output().end());
  auto has_name = [](const auto& result, const std::string& name) { return result.first == name; };
  if (std::ranges::equal(function.control_results, listed, has_name)) return;
  proto.clear_control_output();
  for (const auto& [name, node] : function.control_results) proto.add_control_output(name);
}

absl::StatusOr<FunctionSpec> TakeFunction(tf::FunctionDef& proto, RepeatBudget& budget) {
  FunctionSpec function{
      .results = {proto.ret().begin(), proto.ret().end()},
      .control_results = {proto.control_ret().begin(), proto.control_ret().end()}};
  ASSIGN_OR_RETURN(function.signature, SignatureFromProto(proto.signature(), budget));
  ASSIGN_OR_RETURN(function.attrs, TakeAttrs(*proto.mutable_attr(), budget));
  ASSIGN_OR_RETURN(function.nodes, TakeNodes(*proto.mutable_node_def(), budget));
  proto.clear_ret();
  proto.clear_control_ret();
  function.extra = Serialized(proto);
  return function;
}

tf::FunctionDef FunctionToProto(const FunctionSpec& function) {
  tf::FunctionDef proto;
  MergeSerialized(function.extra, proto);
  UpdateSignature(function, *proto.mutable_signature());
  AttrsToProto(function.attrs, *proto.mutable_attr());
  for (const NodeSpec& node : function.nodes) NodeToProto(node, *proto.add_node_def());
  proto.mutable_ret()->insert(function.results.begin(), function.results.end());
  proto.mutable_control_ret()->insert(function.control_results.begin(),
                                      function.control_results.end());
  return proto;
}

absl::StatusOr<FunctionLibrary> TakeLibrary(tf::FunctionDefLibrary& proto, RepeatBudget& budget) {
  FunctionLibrary library;
  for (tf::FunctionDef& definition : *proto.mutable_function()) {
    const std::string& name = definition.signature().name();
    absl::StatusOr<FunctionSpec> taken = TakeFunction(definition, budget);
    if (!taken.ok()) return WithContext(taken.status(), absl::StrCat("function \"", name, "\""));
    const auto function = std::make_shared<const FunctionSpec>(*std::move(taken));
    const auto [first, is_new] = library.functions.emplace(name, function);
    if (!is_new &&
        Serialized(FunctionToProto(*first->second)) != Serialized(FunctionToProto(*function))) {
      return Invalid("two different functions are named \"", name, "\"");
    }
  }
  for (const tf::GradientDef& gradient : proto.gradient()) {
    const auto first =
        library.gradients.emplace(gradient.function_name(), gradient.gradient_func());
    if (first.first->second != gradient.gradient_func()) {
      return Invalid("function \"", gradient.function_name(), "\" has two gradient functions");
    }
  }
  proto.clear_function();
  proto.clear_gradient();
  library.extra = Serialized(proto);
  proto.Clear();
  return library;
}

void LibraryToProto(const FunctionLibrary& library, tf::FunctionDefLibrary& proto) {
  MergeSerialized(library.extra, proto);
  for (const auto& [name, function] : library.functions) {
    *proto.add_function() = FunctionToProto(*function);
  }
  for (const auto& [function, gradient_function] : library.gradients) {
    tf::GradientDef& gradient = *proto.add_gradient();
    gradient.set_function_name(function);
    gradient.set_gradient_func(gradient_function);
  }
}

}  // namespace

absl::StatusOr<NodeSpec> TakeNode(tf::NodeDef& proto, RepeatBudget& budget) {
  absl::StatusOr<AttrMap> attrs = TakeAttrs(*proto.mutable_attr(), budget);
  if (!attrs.ok()) return WithContext(attrs.status(), DescribeNode(proto.name(), proto.op()));
  NodeSpec node{.name = proto.name(),
                .op = proto.op(),
                .inputs = {proto.input().begin(), proto.input().end()},
                .device = proto.device(),
                .attrs = *std::move(attrs)};
  proto.clear_name();
  proto.clear_op();
  proto.clear_input();
  proto.clear_device();
  node.extra = Serialized(proto);
  return node;
}

void NodeToProto(const NodeSpec& node, tf::NodeDef& proto) {
  MergeSerialized(node.extra, proto);
  proto.set_name(node.name);
  proto.set_op(node.op);
  for (const std::string& input : node.inputs) proto.add_input(input);
  if (!node.device.empty()) proto.set_device(node.device);
  AttrsToProto(node.attrs, *proto.mutable_attr());
}

absl::StatusOr<GraphHeader> TakeHeader(tf::GraphDef& proto, RepeatBudget& budget) {
  GraphHeader header{.producer = proto.versions().producer()};
  if (proto.has_versions()) proto.mutable_versions()->clear_producer();
  if (proto.has_library()) {
    ASSIGN_OR_RETURN(header.library, TakeLibrary(*proto.mutable_library(), budget));
  }
  header.extra = Serialized(proto);
  return header;
}

void HeaderToProto(const GraphHeader& header, tf::GraphDef& proto) {
  MergeSerialized(header.extra, proto);
  if (header.producer != 0) proto.mutable_versions()->set_producer(header.producer);
  const FunctionLibrary& library = header.library;
  if (!library.functions.empty() || !library.gradients.empty() || !library.extra.empty()) {
    LibraryToProto(library, *proto.mutable_library());
  }
}

absl::StatusOr<GraphSpec> TakeGraph(tf::GraphDef& proto) {
  RepeatBudget budget;
  GraphSpec graph;
  ASSIGN_OR_RETURN(graph.nodes, TakeNodes(*proto.mutable_node(), budget));
  ASSIGN_OR_RETURN(graph.header, TakeHeader(proto, budget));
  return graph;
}

void GraphToProto(const GraphSpec& graph, tf::GraphDef& proto) {
  HeaderToProto(graph.header, proto);
  for (const NodeSpec& node : graph.nodes) NodeToProto(node, *proto.add_node());
}

}  // namespace graphopt
