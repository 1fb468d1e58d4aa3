#include "graph/function.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "graph/autodiff/backprop.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Fills the placeholders in `attrs`, also in those that they pass on to other functions.
absl::Status Substitute(AttrMap& attrs, const AttrMap& given) {
  auto may_have_placeholder = [](const AttrMap::Entry& entry) {
    const auto* list = entry.second.As<AttrList>();
    return entry.second.As<AttrPlaceholder>() != nullptr ||
           entry.second.As<FunctionRef>() != nullptr ||
           (list != nullptr && !list->functions.empty());
  };
  if (std::ranges::none_of(attrs.entries(), may_have_placeholder)) return absl::OkStatus();
  const AttrMap original = attrs;
  for (const auto& [name, value] : original.entries()) {
    if (const auto* placeholder = value.As<AttrPlaceholder>()) {
      const AttrValue* actual = given.Find(placeholder->name);
      if (actual == nullptr) return Invalid("the call has no attr \"", placeholder->name, "\"");
      attrs.Set(name, *actual);
    } else if (const auto* function = value.As<FunctionRef>()) {
      FunctionRef filled = *function;
      RETURN_IF_ERROR(Substitute(filled.attrs, given));
      attrs.Set(name, std::move(filled));
    } else if (const auto* list = value.As<AttrList>(); list && !list->functions.empty()) {
      AttrList filled = *list;
      for (FunctionRef& item : filled.functions) RETURN_IF_ERROR(Substitute(item.attrs, given));
      attrs.Set(name, std::move(filled));
    }
  }
  return absl::OkStatus();
}

absl::Status Blame(const NodeSpec& node, const absl::Status& status) {
  return status.ok() ? status : WithContext(status, DescribeNode(node.name, node.op));
}

class Instantiation {
 public:
  Instantiation(std::span<const ValueType> arguments, std::span<const DType> results,
                const FunctionSpec& function, AttrMap attrs, const GraphHeader& header)
      : argument_types_(arguments),
        result_types_(results),
        function_(function),
        attrs_(std::move(attrs)),
        body_{Graph(header)} {}

  absl::StatusOr<FunctionBody> Run() && {
    RETURN_IF_ERROR(BindCall());
    std::vector<NodeSpec> nodes = function_.nodes;
    outputs_.reserve(nodes.size());
    for (NodeSpec& node : nodes) {
      RETURN_IF_ERROR(Blame(node, Declare(node)));
    }
    RETURN_IF_ERROR(AddArguments());
    for (NodeSpec& node : nodes) {
      RETURN_IF_ERROR(Blame(node, TranslateInputs(node)));
    }
    RETURN_IF_ERROR(LinkInto(body_.graph, std::move(nodes)));
    RETURN_IF_ERROR(AddResults());
    for (const auto& [name, node_name] : function_.control_results) {
      Node* node = body_.graph.Find(node_name);
      if (node == nullptr) return Invalid("control result \"", node_name, "\" is not in its body");
      body_.control_results.push_back(node);
    }
    return std::move(body_);
  }

 private:
  using Tensors = absl::InlinedVector<std::string, 1>;

  // Consecutive results of one node of the body.
  struct Ports {
    std::string node;
    int64_t first = 0;
    int64_t count = 0;
  };

  absl::Status BindCall() {
    std::vector<DType> dtypes;
    for (const ValueType& type : argument_types_) dtypes.push_back(type.dtype);
    ASSIGN_OR_RETURN(const auto results, BindSignature(function_.signature, attrs_, dtypes));
    if (results.size() != result_types_.size()) {
      return Invalid("it has ", results.size(), " results, but the call has ",
                     result_types_.size());
    }
    return absl::OkStatus();
  }

  // Completes the node's attrs, which decide the ports that each "node:output" stands for.
  absl::Status Declare(NodeSpec& node) {
    RETURN_IF_ERROR(Substitute(node.attrs, attrs_));
    const OpDef& op = body_.graph.ResolveOp(node.op);
    if (op.Has(Trait::kOpaque)) return UnknownOpError(node.op);
    for (const AttrDef& def : op.attrs) {
      if (def.default_value && node.attrs.Find(def.name) == nullptr) {
        node.attrs.Set(def.name, *def.default_value);
      }
    }
    constexpr int64_t kMaxCount = 1 << 20;  // Linking refuses what is cut off here.
    int64_t port = 0;
    for (const ArgDef& output : op.outputs) {
      const int64_t count = std::clamp<int64_t>(output.Count(node.attrs), 0, kMaxCount);
      outputs_[absl::StrCat(node.name, ":", output.name)] = {node.name, port, count};
      port += count;
    }
    return absl::OkStatus();
  }

  absl::Status AddArguments() {
    for (const ArgDef& arg : function_.signature.inputs) {
      const int64_t count = arg.Count(attrs_);
      std::vector<std::string>& names = arguments_[arg.name];
      for (int i = 0; i < count; ++i) {
        const int index = static_cast<int>(body_.arguments.size());
        AttrMap attrs = {{"T", arg.TypeOf(attrs_, i)}, {"index", index}};
        const Shape& shape = argument_types_[index].shape;
        // The caller's symbols mean nothing in another graph.
        if (shape.has_rank()) attrs.Set(kArgumentShapeAttr, Shape::Of(shape.Sizes()));
        const Shape& held = argument_types_[index].held_shape;
        if (held.has_rank()) attrs.Set(kHeldShapeAttr, held);
        names.push_back(count == 1 ? arg.name : absl::StrCat(arg.name, "_", i));
        ASSIGN_OR_RETURN(body_.arguments.emplace_back(),
                         body_.graph.AddNode(names.back(), "_Arg", {}, std::move(attrs)));
      }
    }
    return absl::OkStatus();
  }

  // The tensors that "argument" or "node:output" stands for, or the one that ":index" picks.
  absl::StatusOr<Tensors> Translate(std::string_view name) const {
    const TensorName parsed = TensorName::Parse(name);
    const bool picks_one = parsed.node.size() != name.size();
    if (const auto found = arguments_.find(parsed.node); found != arguments_.end()) {
      if (!picks_one) return Tensors(found->second.begin(), found->second.end());
      if (parsed.port < std::ssize(found->second)) return Tensors{found->second[parsed.port]};
    }
    const auto found = outputs_.find(parsed.node);
    if (found == outputs_.end() || (picks_one && parsed.port >= found->second.count)) {
      return Invalid("\"", name, "\" is neither an argument nor a result of a node in the body");
    }
    const Ports& ports = found->second;
    Tensors tensors;
    for (int64_t i = parsed.port; i < (picks_one ? parsed.port + 1 : ports.count); ++i) {
      tensors.push_back(absl::StrCat(ports.node, ":", ports.first + i));
    }
    return tensors;
  }

  absl::Status TranslateInputs(NodeSpec& node) const {
    std::vector<std::string> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& input : node.inputs) {
      if (input.starts_with('^')) {
        inputs.push_back(input);
        continue;
      }
      ASSIGN_OR_RETURN(Tensors tensors, Translate(input));
      std::ranges::move(tensors, std::back_inserter(inputs));
    }
    node.inputs = std::move(inputs);
    return absl::OkStatus();
  }

  absl::Status AddResults() {
    for (const ArgDef& output : function_.signature.outputs) {
      const auto source = function_.results.find(output.name);
      if (source == function_.results.end()) {
        return Invalid("nothing gives its result \"", output.name, "\"");
      }
      ASSIGN_OR_RETURN(const Tensors tensors, Translate(source->second));
      if (std::ssize(tensors) != output.Count(attrs_)) {
        return Invalid("its result \"", output.name, "\" needs ", output.Count(attrs_),
                       " tensors, but has ", tensors.size());
      }
      for (const std::string& tensor : tensors) RETURN_IF_ERROR(AddResult(output.name, tensor));
    }
    return absl::OkStatus();
  }

  absl::Status AddResult(std::string_view name, std::string_view tensor) {
    const int index = static_cast<int>(body_.results.size());
    ASSIGN_OR_RETURN(const Value value, body_.graph.ValueNamed(tensor));
    const DType wanted = result_types_[index];
    const DType dtype = wanted == DType::kUnknown ? value.dtype() : wanted;
    ASSIGN_OR_RETURN(body_.results.emplace_back(),
                     body_.graph.AddNode(body_.graph.UnusedName(absl::StrCat(name, "_RetVal")),
                                         "_Retval", {&value, 1}, {{"T", dtype}, {"index", index}}));
    return absl::OkStatus();
  }

  std::span<const ValueType> argument_types_;
  std::span<const DType> result_types_;
  const FunctionSpec& function_;
  AttrMap attrs_;
  FunctionBody body_;
  absl::flat_hash_map<std::string, std::vector<std::string>> arguments_;
  absl::flat_hash_map<std::string, Ports> outputs_;
};

absl::StatusOr<Value> AddArgument(FunctionBody& body, std::string_view name, DType dtype) {
  const AttrMap attrs = {{"T", dtype}, {"index", std::ssize(body.arguments)}};
  ASSIGN_OR_RETURN(body.arguments.emplace_back(),
                   body.graph.AddNode(body.graph.UnusedName(name), "_Arg", {}, attrs));
  return body.arguments.back()->output();
}

absl::Status AddResult(FunctionBody& body, Value value, DType dtype) {
  const AttrMap attrs = {{"T", dtype}, {"index", std::ssize(body.results)}};
  ASSIGN_OR_RETURN(
      body.results.emplace_back(),
      body.graph.AddNode(body.graph.UnusedName("result_RetVal"), "_Retval", {&value, 1}, attrs));
  return absl::OkStatus();
}

// The body of what a SymbolicGradient differentiates: a function, an op or another gradient.
absl::StatusOr<FunctionBody> InstantiateForward(const FunctionRef& forward,
                                                std::span<const Value> arguments,
                                                const GraphHeader& header) {
  FunctionBody body{Graph(header)};
  if (body.graph.ResolveOp(forward.name).Has(Trait::kOpaque)) {
    return absl::NotFoundError(absl::StrCat("\"", forward.name, "\" is no op and no function"));
  }
  std::vector<Value> inputs;
  for (const Value argument : arguments) {
    ASSIGN_OR_RETURN(inputs.emplace_back(), AddArgument(body, "x", argument.dtype()));
  }
  ASSIGN_OR_RETURN(Node* const node, body.graph.AddNode(body.graph.UnusedName(forward.name),
                                                        forward.name, inputs, forward.attrs));
  if (node->Has(Trait::kCall)) return InstantiateCall(*node, header);
  for (int port = 0; port < node->num_outputs(); ++port) {
    RETURN_IF_ERROR(AddResult(body, node->output(port), node->type(port).dtype));
  }
  return body;
}

// The body assumes nothing of the arguments' shapes, as calls of other shapes may share it.
absl::StatusOr<FunctionBody> InstantiateGradient(const Node& call, const GraphHeader& header) {
  const int count = call.num_outputs();
  if (count > call.num_inputs()) return Invalid("it has more results than inputs");
  ASSIGN_OR_RETURN(FunctionBody body,
                   InstantiateForward(Callee(call), call.inputs().first(count), header));
  if (count + std::ssize(body.results) != call.num_inputs()) {
    return Invalid("it needs the ", count, " inputs of f and ", body.results.size(),
                   " gradients, but has ", call.num_inputs(), " inputs");
  }
  std::vector<autodiff::Source> sources(count);
  for (int i = 0; i < count; ++i) sources[i] = {body.arguments[i]->output(), call.type(i).dtype};
  std::vector<autodiff::Seed> seeds;
  for (const Node* result : std::exchange(body.results, {})) {
    const DType dtype = call.input(static_cast<int>(body.arguments.size())).dtype();
    ASSIGN_OR_RETURN(const Value gradient, AddArgument(body, "dy", dtype));
    seeds.push_back({result->input(0), gradient});
  }
  ASSIGN_OR_RETURN(const std::vector<Value> gradients,
                   autodiff::AddGradients(body.graph, seeds, sources));
  for (int i = 0; i < count; ++i) RETURN_IF_ERROR(AddResult(body, gradients[i], sources[i].dtype));
  // The forward pass runs again only as far as the gradients need it.
  body.control_results.clear();
  std::vector<Node*> roots = body.arguments;
  roots.insert(roots.end(), body.results.begin(), body.results.end());
  body.graph.RemoveAllButInputsOf(roots);
  return body;
}

}  // namespace

FunctionRef Callee(const Node& call) {
  const bool op_is_function = FindOp(call.op().name) == nullptr;
  if (op_is_function) return {call.op().name, call.attrs()};
  return call.attrs().Get<FunctionRef>("f");
}

absl::StatusOr<FunctionBody> InstantiateCall(const Node& call, const GraphHeader& header) {
  std::vector<ValueType> arguments;
  for (const Value input : call.inputs()) arguments.push_back(input.type());
  std::vector<DType> results(call.num_outputs());
  for (int port = 0; port < call.num_outputs(); ++port) results[port] = call.type(port).dtype;
  FunctionRef callee = Callee(call);
  if (call.Is("SymbolicGradient")) {
    const auto custom = header.library.gradients.find(callee.name);
    if (custom == header.library.gradients.end()) {
      absl::StatusOr<FunctionBody> body = InstantiateGradient(call, header);
      if (body.ok()) return body;
      return call.Blame(body.status());
    }
    callee.name = custom->second;
  }
  return InstantiateFunction(call, std::move(callee), arguments, results, header);
}

absl::StatusOr<FunctionBody> InstantiateFunction(const Node& user, FunctionRef callee,
                                                 std::span<const ValueType> arguments,
                                                 std::span<const DType> results,
                                                 const GraphHeader& header) {
  const auto found = header.library.functions.find(callee.name);
  if (found == header.library.functions.end()) {
    std::vector<std::string_view> names;
    names.reserve(header.library.functions.size());
    for (const auto& [name, function] : header.library.functions) names.emplace_back(name);
    return user.Blame(
        Invalid("the graph has no function \"", callee.name, "\"", DidYouMean(callee.name, names)));
  }
  absl::StatusOr<FunctionBody> body =
      Instantiation(arguments, results, *found->second, std::move(callee.attrs), header).Run();
  if (body.ok()) return body;
  return user.Blame(WithContext(body.status(), absl::StrCat("function \"", callee.name, "\"")));
}

}  // namespace graphopt
