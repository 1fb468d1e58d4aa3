#include "executor/jit/specialize.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "executor/jit/static_lists.h"
#include "executor/jit/static_ops.h"
#include "graph/function.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "kernels/constant_pool.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

// Beyond these, a loop runs step by step, with its body's own clusters.
constexpr size_t kMostUnrolledNodes = 60000;
constexpr int kDeepestCall = 32;

// The payload of an error that has a character for each input: '1' if the missing value depends on
// it.
constexpr std::string_view kSuspects = "graphopt/suspects";

using Values = std::vector<StaticValue>;

bool IsIf(const Node& node) { return node.Is("If") || node.Is("StatelessIf"); }

bool IsRealValue(Value value) { return IsReal(value.dtype()); }

bool IsTensorOp(const Node& node) {
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (!IsReal(node.type(port).dtype)) return false;
  }
  return node.Is("ResourceGather") ||
         (node.Has(Trait::kCompilable) && !node.Has(Trait::kStateful) && CanRun(node.op()) &&
          std::ranges::all_of(node.inputs(), IsRealValue));
}

struct Function {
  FunctionBody body;
  std::vector<Node*> steps;
};

absl::StatusOr<std::shared_ptr<const Function>> Instantiate(const Node& user, std::string_view attr,
                                                            const GraphHeader& header) {
  std::vector<ValueType> arguments;
  for (const Value input : user.inputs().subspan(IsIf(user) ? 1 : 0))
    arguments.push_back({.dtype = input.dtype()});
  std::vector<DType> results(attr == "cond" ? 1 : user.num_outputs(), DType::kUnknown);
  for (int port = 0; attr != "cond" && port < user.num_outputs(); ++port)
    results[port] = user.type(port).dtype;
  ASSIGN_OR_RETURN(FunctionBody body,
                   attr.empty() ? InstantiateCall(user, header)
                                : InstantiateFunction(user, user.attrs().Get<FunctionRef>(attr),
                                                      arguments, results, header));
  auto function = std::make_shared<Function>(std::move(body));
  ASSIGN_OR_RETURN(function->steps, TopologicalOrder(function->body.graph));
  std::erase_if(function->steps, [](const Node* node) {
    return IsArgument(*node) || node->Has(Trait::kOutput) || ConstantOf(*node) != nullptr;
  });
  return function;
}

// Runs the cluster on static values.
class Specializer {
 public:
  Specializer(const GraphHeader* header, const Runtime& runtime, const Dialect* dialect)
      : header_(header), runtime_(runtime), dialect_(dialect), ops_(graph_, runtime, dialect) {}

  absl::StatusOr<StaticGraph> Run(const Region& cluster, std::span<const Operand> inputs) && {
    most_nodes_ = cluster.nodes.size() + kMostUnrolledNodes;
    Scope scope;
    for (size_t i = 0; i < inputs.size(); ++i) {
      // On a GPU no other plan answers meanwhile, so a new value must not ask for new code.
      const bool is_weight = inputs[i].value.valid() && dialect_ == nullptr;
      graph_.inputs.push_back(is_weight ? graph_.AddConstant(inputs[i].value)
                                        : graph_.AddTensor(inputs[i]));
      scope[cluster.inputs[i]] = {graph_.inputs.back()};
    }
    for (const int input : cluster.updated) variables_[graph_.inputs[input]] = graph_.inputs[input];
    RETURN_IF_ERROR(WithSuspects(RunNodes(cluster.nodes, scope)));
    for (const Value output : cluster.outputs) {
      ASSIGN_OR_RETURN(const StaticValue value, Find(output, scope));
      graph_.outputs.push_back(value.tensor);
    }
    for (const int input : cluster.updated)
      graph_.outputs.push_back(variables_[graph_.inputs[input]]);
    return std::move(graph_);
  }

 private:
  using Scope = absl::flat_hash_map<Value, StaticValue>;

  absl::Status WithSuspects(absl::Status status) const {
    if (!absl::IsFailedPrecondition(status) || unknown_.empty()) return status;
    absl::flat_hash_set<int> suspects(unknown_.begin(), unknown_.end());
    for (const StaticOp& op : std::views::reverse(graph_.ops)) {
      if (std::ranges::any_of(op.outputs, [&](int tensor) { return suspects.contains(tensor); }))
        suspects.insert(op.inputs.begin(), op.inputs.end());
    }
    std::string marks;
    for (const int input : graph_.inputs) marks += suspects.contains(input) ? '1' : '0';
    status.SetPayload(kSuspects, absl::Cord(marks));
    return status;
  }

  absl::StatusOr<StaticValue> Find(Value value, const Scope& scope) {
    if (const auto known = scope.find(value); known != scope.end()) return known->second;
    const Tensor* const constant = ConstantOf(*value.node);
    if (constant == nullptr) return value.node->Blame(absl::UnimplementedError("it has no value"));
    const auto [entry, is_new] = constants_.try_emplace(value.node);
    if (is_new)
      entry->second =
          graph_.AddConstant(depth_ > 0 ? runtime_.constants->Intern(*constant) : *constant);
    return StaticValue{entry->second};
  }

  absl::Status RunNodes(std::span<Node* const> nodes, Scope& scope) {
    for (Node* node : nodes) {
      Values inputs;
      for (const Value input : node->inputs()) {
        ASSIGN_OR_RETURN(inputs.emplace_back(), Find(input, scope));
      }
      RETURN_IF_ERROR(CountWork());
      graph_.members.nodes.push_back(node);
      ASSIGN_OR_RETURN(Values results, Apply(*node, std::move(inputs)));
      for (int port = 0; port < node->num_outputs(); ++port)
        scope[node->output(port)] = std::move(results[port]);
    }
    return absl::OkStatus();
  }

  absl::Status CountWork() {
    constexpr size_t kOpsPerNode = 8;
    const bool is_within = ++nodes_run_ <= most_nodes_ &&
                           (depth_ == 0 || graph_.ops.size() <= kOpsPerNode * most_nodes_);
    return is_within && depth_ <= kDeepestCall
               ? absl::OkStatus()
               : absl::UnimplementedError("its loops are too long to unroll");
  }

  absl::StatusOr<Values> Apply(const Node& node, Values inputs) {
    if (dialect_ != nullptr && dialect_->CountUpdated(node) > 0)
      return UpdateInDialect(node, inputs);
    const bool is_vouched_for = dialect_ != nullptr && depth_ == 0;  // By placement.
    if (!is_vouched_for && !CanSpecialize(node))
      return node.Blame(absl::UnimplementedError("it cannot be compiled"));
    if (IsLoop(node)) return Unroll(node, std::move(inputs));
    if (node.Has(Trait::kCall)) return Call(node, "", inputs);
    if (IsIf(node)) {
      ASSIGN_OR_RETURN(const bool holds, Decide(inputs[0]));
      return Call(node, holds ? "then_branch" : "else_branch", std::span(inputs).subspan(1));
    }
    if (node.Has(Trait::kIdentity) || node.Is("IdentityN") || node.Is("NoOp")) return inputs;
    if (IsListOp(node)) return ApplyListOp(node, inputs, graph_);
    if (IsUpdate(node)) return Update(node, inputs[0].tensor, inputs[1].tensor);
    if (!inputs.empty() && node.input(0).dtype() == DType::kResource) {
      const auto updated = variables_.find(inputs[0].tensor);
      if (updated != variables_.end()) inputs[0].tensor = updated->second;
    }
    if (node.Is("ReadVariableOp")) {
      if (graph_.tensors[inputs[0].tensor].dtype == node.type().dtype) return inputs;
      return node.Blame(Invalid("its variable has another dtype"));
    }
    if (node.Is("VariableShape")) {
      const Dims dims = graph_.tensors[inputs[0].tensor].dims;
      return Values{
          {graph_.AddConstant(Tensor::OfIndices(node.type().dtype, {std::ssize(dims)}, dims))}};
    }
    std::vector<int> tensors(inputs.size());
    std::ranges::transform(inputs, tensors.begin(), &StaticValue::tensor);
    const absl::StatusOr<std::vector<int>> made = ops_.Add(node, tensors);
    if (!made.ok()) {
      std::ranges::copy_if(tensors, std::back_inserter(unknown_), [&](int tensor) {
        return IsIndex(graph_.tensors[tensor].dtype) && !graph_.tensors[tensor].value.valid();
      });
      if (unknown_.empty()) unknown_ = tensors;
      return made.status();
    }
    tensors = *made;
    Values results(tensors.size());
    std::ranges::transform(tensors, results.begin(),
                           [](int tensor) { return StaticValue{tensor}; });
    return results;
  }

  absl::StatusOr<Values> Update(const Node& node, int handle, int operand) {
    const auto variable = variables_.find(handle);
    if (variable == variables_.end())
      return node.Blame(absl::UnimplementedError("only a function updates its variable"));
    const Operand old = graph_.tensors[variable->second];
    const bool assigns = node.Is("AssignVariableOp");
    if (graph_.tensors[operand].dtype != old.dtype ||
        (graph_.tensors[operand].dims != old.dims &&
         (!assigns || node.attrs().Bool("validate_shape")))) {
      return node.Blame(Invalid("its value does not suit its variable"));
    }
    if (assigns) {
      variable->second = operand;
    } else if (ElementCount(old.dims) > 0) {
      variable->second =
          graph_.Emit({.kind = OpKind::kMap,
                       .node = &node,
                       .inputs = {variable->second, operand},
                       .elementwise = node.Is("AssignAddVariableOp") ? "AddV2" : "Sub"},
                      old.dtype, old.dims);
    }
    return Values();
  }

  // The result of an update of a reference is that reference, which the caller passes on.
  absl::StatusOr<Values> UpdateInDialect(const Node& node, const Values& inputs) {
    const int count = dialect_->CountUpdated(node);
    std::vector<int> tensors(inputs.size());
    std::ranges::transform(inputs, tensors.begin(), &StaticValue::tensor);
    absl::flat_hash_set<int> handles;
    for (int& tensor : std::span(tensors).first(count)) {
      if (!variables_.contains(tensor) || !handles.insert(tensor).second)
        return node.Blame(absl::UnimplementedError("its variables are not distinct inputs"));
      tensor = variables_[tensor];
    }
    ASSIGN_OR_RETURN(const std::vector<int> updated, dialect_->Update(node, tensors, graph_));
    for (int i = 0; i < count; ++i) variables_[inputs[i].tensor] = updated[i];
    return Values(node.num_outputs(), inputs[0]);
  }

  absl::StatusOr<bool> Decide(const StaticValue& condition) {
    if (condition.tensor < 0 || !graph_.tensors[condition.tensor].dims.empty() ||
        graph_.tensors[condition.tensor].dtype != DType::kBool) {
      return absl::UnimplementedError("a condition is no bool scalar");
    }
    const Tensor& value = graph_.tensors[condition.tensor].value;
    if (value.valid()) return *value.data<bool>();
    unknown_ = {condition.tensor};
    return absl::FailedPreconditionError("a condition depends on data");
  }

  absl::StatusOr<Values> Unroll(const Node& loop, Values state) {
    while (true) {
      RETURN_IF_ERROR(CountWork());
      ASSIGN_OR_RETURN(const Values verdict, Call(loop, "cond", state));
      ASSIGN_OR_RETURN(const bool goes_on, Decide(verdict[0]));
      if (!goes_on) return state;
      ASSIGN_OR_RETURN(state, Call(loop, "body", state));
    }
  }

  // `attr` names the function, or is empty for a call.
  absl::StatusOr<Values> Call(const Node& user, std::string_view attr,
                              std::span<const StaticValue> arguments) {
    const Function*& known = functions_[{&user, attr}];
    if (known == nullptr) {
      ASSIGN_OR_RETURN(std::shared_ptr<const Function> made, Instantiate(user, attr, *header_));
      known = made.get();
      graph_.members.owners.push_back(std::move(made));
    }
    const Function& function = *known;
    Scope scope;
    for (size_t i = 0; i < arguments.size(); ++i)
      scope[function.body.arguments[i]->output()] = arguments[i];
    ++depth_;
    RETURN_IF_ERROR(RunNodes(function.steps, scope));
    Values results;
    for (const Node* result : function.body.results) {
      ASSIGN_OR_RETURN(results.emplace_back(), Find(result->input(0), scope));
    }
    --depth_;
    return results;
  }

  const GraphHeader* header_;
  const Runtime& runtime_;
  const Dialect* dialect_;
  StaticGraph graph_;
  OpSpecializer ops_;
  absl::flat_hash_map<const Node*, int> constants_;
  absl::flat_hash_map<std::pair<const Node*, std::string_view>, const Function*> functions_;
  // A handle is the tensor of its variable's first value. This has the present ones, where updates
  // are allowed.
  absl::flat_hash_map<int, int> variables_;
  std::vector<int> unknown_;  // After a failure, the tensors whose values it may have wanted.
  size_t most_nodes_ = 0;
  size_t nodes_run_ = 0;
  int depth_ = 0;
};

}  // namespace

bool MayWantValueOf(int input, const absl::Status& status) {
  const std::optional<absl::Cord> marks = status.GetPayload(kSuspects);
  return !marks || (*marks)[input] == '1';
}

bool IsLoop(const Node& node) { return node.Is("While") || node.Is("StatelessWhile"); }

bool IsUpdate(const Node& node) {
  return (node.Is("AssignVariableOp") || node.Is("AssignAddVariableOp") ||
          node.Is("AssignSubVariableOp")) &&
         IsReal(node.input(1).dtype());
}

bool CanSpecialize(const Node& node) {
  if (std::ranges::any_of(node.inputs(), [](Value input) { return input.type().is_ref; }))
    return false;
  return IsTensorOp(node) || IsUpdate(node) || IsLoop(node) || IsIf(node) || IsListOp(node) ||
         node.Is("ReadVariableOp") || (node.Is("VariableShape") && IsIndex(node.type().dtype)) ||
         node.Is("NoOp") || node.Has(Trait::kCall) ||
         (node.Has(Trait::kIdentity) && node.Has(Trait::kCompilable)) ||
         (node.Is("IdentityN") && std::ranges::all_of(node.inputs(), IsRealValue));
}

absl::StatusOr<StaticGraph> Specialize(const Region& cluster, std::span<const Operand> inputs,
                                       const Runtime& runtime, const Dialect* dialect) {
  return Specializer(cluster.header, runtime, dialect).Run(cluster, inputs);
}

}  // namespace graphopt
