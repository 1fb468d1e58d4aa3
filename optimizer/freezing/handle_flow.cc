#include "optimizer/freezing/handle_flow.h"

#include <algorithm>

#include "absl/strings/numbers.h"

namespace graphopt {
namespace {

// In a function, the number counts within a named result. That is the port for each op that passes
// handles on but Switch, which passes them to all its ports.
std::pair<std::string, int> NodeAndPort(std::string_view input) {
  int port = 0;
  const size_t colon = input.rfind(':');
  if (colon == std::string_view::npos || !absl::SimpleAtoi(input.substr(colon + 1), &port))
    port = 0;
  return {std::string(input.substr(0, input.find(':'))), port};
}

bool IsAmong(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, op) > 0;
}

}  // namespace

std::optional<int> HandleFlow::OriginOf(std::string_view input) const {
  const auto found = origins.find(NodeAndPort(input));
  return found == origins.end() ? std::nullopt : std::optional(found->second);
}

Callees Callees::Of(const NodeSpec& node, const FunctionLibrary& library) {
  auto named = [&](std::string_view attr) { return node.attrs.Get<FunctionRef>(attr).name; };
  if (library.functions.contains(node.op)) return {{node.op}};
  if (IsAmong(node.op, {"BatchFunction", "PartitionedCall", "StatefulPartitionedCall"}))
    return {{named("f")}};
  if (IsAmong(node.op, {"While", "StatelessWhile"}))
    return {{named("cond"), named("body")}, 0, true};
  if (IsAmong(node.op, {"If", "StatelessIf"}))
    return {{named("then_branch"), named("else_branch")}, 1};
  Callees branches = {.first_input = 1};
  if (!IsAmong(node.op, {"Case", "StatelessCase"})) return branches;
  for (const FunctionRef& branch : node.attrs.List("branches").functions)
    branches.names.push_back(branch.name);
  return branches;
}

HandleFlow HandleTracer::Trace(std::span<const NodeSpec> nodes,
                               const std::map<std::string, int>& handles) {
  absl::flat_hash_map<std::pair<std::string, int>, std::vector<std::pair<const NodeSpec*, int>>>
      uses;
  for (const NodeSpec& node : nodes) {
    for (int input = 0; input < std::ssize(node.inputs); ++input)
      uses[NodeAndPort(node.inputs[input])].emplace_back(&node, input);
  }
  HandleFlow flow;
  std::vector<std::pair<std::string, int>> pending;
  auto reach = [&](const std::string& node, int port, int origin) {
    if (flow.origins.emplace(std::pair(node, port), origin).second)
      pending.emplace_back(node, port);
  };
  for (const auto& [name, origin] : handles) reach(name, 0, origin);
  while (!pending.empty()) {
    const std::pair<std::string, int> handle = std::move(pending.back());
    pending.pop_back();
    const int origin = flow.origins.at(handle);
    for (const auto& [user, input] : uses[handle]) {
      const std::optional<std::vector<int>> ports = PortsFor(*user, input);
      if (!ports) flow.escaped.insert(origin);
      for (const int port : ports.value_or(std::vector<int>())) reach(user->name, port, origin);
    }
  }
  return flow;
}

std::optional<std::vector<int>> HandleTracer::PortsFor(const NodeSpec& node, int input) {
  using Ports = std::vector<int>;
  // The bodies of functions are unchecked, and freezing puts an axis after the indices.
  if (node.op == "ResourceGather" && node.inputs.size() < 2) return std::nullopt;
  if (IsAmong(node.op, {"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape",
                        "VarIsInitializedOp", "DisableCopyOnRead"}))
    return Ports();
  if (IsAmong(node.op, {"Identity", "IdentityN", "Enter"})) return Ports{input};
  if (node.op == "Switch") return Ports{0, 1};
  const Callees callees = Callees::Of(node, library_);
  const int argument = input - callees.first_input;
  if (callees.names.empty()) return std::nullopt;
  for (size_t i = 0; i < callees.names.size(); ++i) {
    const Summary& summary = Summarize(callees.names[i]);
    const auto result = summary.results.find(argument);
    const size_t returns = summary.results.count(argument);
    const bool is_body = callees.is_loop && i == 1;
    if (!summary.only_read.contains(argument) ||
        (is_body ? returns != 1 || result->second != argument : returns != 0))
      return std::nullopt;
  }
  return callees.is_loop ? Ports{argument} : Ports();
}

// While a function is being looked at its summary is empty, so a recursion lets handles escape.
const HandleTracer::Summary& HandleTracer::Summarize(const std::string& function) {
  constexpr int kDeepestCall = 200;
  const auto [entry, is_new] = summaries_.try_emplace(function);
  const auto found = library_.functions.find(function);
  if (!is_new || found == library_.functions.end() || depth_ == kDeepestCall) return entry->second;
  const FunctionSpec& spec = *found->second;
  auto is_one_tensor = [](const ArgDef& arg) {
    return arg.number_attr.empty() && arg.type_list_attr.empty();
  };
  if (!std::ranges::all_of(spec.signature.inputs, is_one_tensor) ||
      !std::ranges::all_of(spec.signature.outputs, is_one_tensor))
    return entry->second;

  std::map<std::string, int> handles;
  for (int index = 0; index < std::ssize(spec.signature.inputs); ++index) {
    if (spec.signature.inputs[index].type == DType::kResource)
      handles[spec.signature.inputs[index].name] = index;
  }
  ++depth_;
  const HandleFlow flow = Trace(spec.nodes, handles);
  --depth_;
  Summary& summary = entry->second;
  for (const auto& [name, index] : handles) {
    if (!flow.escaped.contains(index)) summary.only_read.insert(index);
  }
  for (int index = 0; index < std::ssize(spec.signature.outputs); ++index) {
    const auto result = spec.results.find(spec.signature.outputs[index].name);
    const std::optional<int> origin =
        result == spec.results.end() ? std::nullopt : flow.OriginOf(result->second);
    if (origin) summary.results.emplace(*origin, index);
  }
  return summary;
}

}  // namespace graphopt
