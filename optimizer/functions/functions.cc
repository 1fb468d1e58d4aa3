#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"
#include "optimizer/engine/callees.h"
#include "optimizer/engine/commit.h"
#include "optimizer/engine/node_properties.h"
#include "optimizer/functions/bodies.h"
#include "optimizer/functions/edits.h"
#include "optimizer/passes.h"
#include "optimizer/prune/prune.h"

namespace graphopt {
namespace {

constexpr std::string_view kSpecialize = "SpecializeFunction";
constexpr std::string_view kRemoveResult = "RemoveUnusedResult";
constexpr std::string_view kRemoveArgument = "RemoveUnusedArgument";
constexpr std::string_view kRemoveState = "RemoveUnusedLoopState";
constexpr std::string_view kHoist = "HoistFromLoopBody";

using Kind = OpenNode::Kind;
using Wiring = Bodies::Wiring;

AttrMap MarksOf(const AttrMap& attrs) {
  AttrMap marks;
  for (const auto& [name, value] : attrs.entries()) {
    if (name.starts_with('_')) marks.Set(name, value);
  }
  return marks;
}

// The attrs of `node`, for other functions and results. Those that inputs imply are left out.
AttrMap RewiredAttrs(const Node& node, const Wiring& wiring) {
  const bool op_is_function = node.Has(Trait::kCall) && node.attrs().Find("Tout") == nullptr;
  AttrMap attrs = op_is_function ? MarksOf(node.attrs()) : node.attrs();
  for (const std::string_view name :
       {"T", "Tin", "output_shapes", "_read_only_resource_inputs", "_num_original_outputs",
        "_input_hostmem", "_output_hostmem"}) {
    attrs.Erase(name);
  }
  attrs.Set(kResultShapesAttr, AttrList{.shapes = wiring.shapes});
  std::vector<FunctionRef> functions = OpenNode::FunctionsOf(node);
  for (size_t i = 0; i < functions.size(); ++i) {
    functions[i] = {wiring.functions[i]->signature.name, MarksOf(functions[i].attrs)};
  }
  for (const auto& [name, index] :
       {std::pair{"f", 0}, {"body", 0}, {"cond", 1}, {"then_branch", 0}, {"else_branch", 1}}) {
    // A node may carry attrs that its op does not have.
    if (index < std::ssize(functions) && attrs.Find(name) != nullptr) {
      attrs.Set(name, functions[index]);
    }
  }
  if (attrs.Find("branches") != nullptr) attrs.Set("branches", AttrList{.functions = functions});
  if (attrs.Find("Tout") != nullptr) {
    AttrList dtypes;
    for (const int port : wiring.ports) dtypes.types.push_back(node.type(port).dtype);
    attrs.Set("Tout", std::move(dtypes));
  }
  return attrs;
}

// Rewrites the functions of one node for what is known there.
class Specializer {
 public:
  Specializer(const PassContext& context, const Match& match, bool is_shared)
      : context_(context),
        graph_(context.editor.graph()),
        node_(match.root()),
        patch_(context, match),
        used_(patch_.UsedResults()),
        keeps_errors_(KeepsErrorsOfUnused(node_, context.options)) {
    if (!used_.empty() && patch_.IsKept(node_)) used_[0] = true;
    // Calls that share a function go on sharing it.
    if (is_shared) used_.assign(used_.size(), true);
    for (const Value argument : OpenNode::ArgumentsOf(node_)) {
      const ValueType& type = argument.type();
      types_.push_back(is_shared || type.is_ref ? ValueType{.dtype = type.dtype}
                                                : ValueType{.dtype = type.dtype,
                                                            .shape = WithoutSymbols(type.shape),
                                                            .constant = type.constant,
                                                            .held_shape = type.held_shape});
    }
  }

  void Run() {
    const std::string key = Key();
    std::shared_ptr<const Wiring> wiring = context_.bodies.wirings[key];
    if (wiring == nullptr) {
      absl::StatusOr<Wiring> made = MakeWiring();
      if (!made.ok()) {
        patch_.Discard();
        hoisted_.clear();
        context_.Explain(kSpecialize, node_, made.status().message());
      }
      wiring = std::make_shared<const Wiring>(std::move(made).value_or(Wiring()));
      if (hoisted_.empty()) context_.bodies.wirings[key] = wiring;
    }
    if (!wiring->functions.empty()) {
      Rewire(*wiring);
    } else if (node_.attrs().List(kResultShapesAttr).shapes != wiring->shapes) {
      graph_.SetAttr(&node_, kResultShapesAttr, AttrList{.shapes = wiring->shapes});
    }
  }

 private:
  std::string Key() const {
    std::string key = absl::StrCat(node_.op().name, keeps_errors_ ? " strict" : "");
    for (const FunctionRef& function : OpenNode::FunctionsOf(node_)) {
      absl::StrAppend(&key, "\n", function.name);
      for (const auto& [name, value] : function.attrs.entries()) {
        if (!name.starts_with('_'))
          absl::StrAppend(&key, " ", name, "=", context_.bodies.NumberOf(value));
      }
    }
    for (const ValueType& type : types_) {
      absl::StrAppend(&key, "\n", type, type.held_shape);
      if (!IsWorthBinding(type.constant)) continue;
      absl::StrAppend(&key, "=",
                      std::string_view(type.constant.data<char>(), type.constant.byte_size()));
    }
    for (const bool is_used : used_) key.push_back(is_used ? '1' : '0');
    return key;
  }

  void Try(std::string_view rule, OpenNode& open, absl::FunctionRef<bool()> edit) {
    if (!context_.Allows(rule) || !edit()) return;
    open.Tidy();
    context_.Log(rule, context_.EventAt(rule, node_), std::array{&node_});
  }

  void Trim(OpenNode& open) {
    if (open.kind == Kind::kLoop) {
      Try(kRemoveState, open, [&] { return RemoveUnusedState(open, used_, keeps_errors_); });
      return;
    }
    Try(kRemoveResult, open, [&] { return RemoveUnusedResults(open, used_, keeps_errors_); });
    Try(kRemoveArgument, open, [&] { return RemoveUnusedArguments(open); });
  }

  // Meanwhile a NoOp stands for the control results, so that they can be rewritten like any node.
  absl::Status Simplify(FunctionBody& body, std::string_view name) {
    ASSIGN_OR_RETURN(Node* const effects,
                     body.graph.AddNode(body.graph.UnusedName("effects"), "NoOp", {}));
    for (Node* node : body.control_results) Graph::AddControlEdge(node, effects);
    body.control_results = {effects};
    RETURN_IF_ERROR(context_.bodies.simplify()(context_, body.graph, name, BoundaryOf(body)));
    body.control_results.assign(effects->control_inputs().begin(), effects->control_inputs().end());
    body.graph.RemoveNode(effects);
    // An argument cannot be a control result, and need not be.
    std::erase_if(body.control_results, [](const Node* node) { return node->Is("_Arg"); });
    return absl::OkStatus();
  }

  absl::StatusOr<OpenNode> Open() {
    const GraphHeader& header = graph_.header();
    if (context_.bodies.Recurs(node_, header.library)) return Invalid("its functions recur");
    FunctionCollector collector(header.library);
    collector.VisitNode(node_.op().name, node_.attrs());
    const GraphHeader own_header = {std::move(collector).Finish(), header.producer};
    int64_t size = 0;
    for (const auto& [name, function] : own_header.library.functions)
      size += std::ssize(function->nodes);
    if (!context_.bodies.Afford(size)) return Invalid("too many bodies were opened already");
    ASSIGN_OR_RETURN(OpenNode open, OpenNode::Open(node_, types_, own_header));
    if (HasLooseWrite(open)) return Invalid("a body has a write that nothing waits for");
    return open;
  }

  std::vector<Value> KeptArguments(const std::vector<int>& indices) const {
    std::vector<Value> arguments;
    arguments.reserve(indices.size());
    for (const int index : indices) arguments.push_back(OpenNode::ArgumentsOf(node_)[index]);
    return arguments;
  }

  absl::StatusOr<Wiring> MakeWiring() {
    ASSIGN_OR_RETURN(OpenNode open, Open());
    const std::vector<FunctionRef> functions = OpenNode::FunctionsOf(node_);
    const int64_t rewrites_before = context_.journal.rewrites();
    Try(kSpecialize, open, [&] { return BindConstants(open, types_); });
    Trim(open);
    for (size_t i = 0; i < functions.size(); ++i)
      RETURN_IF_ERROR(Simplify(open.bodies[i], functions[i].name));
    Trim(open);
    if (open.kind == Kind::kLoop) {
      Try(kHoist, open, [&] {
        return !(hoisted_ = HoistInvariants(open, KeptArguments(open.arguments), patch_)).empty();
      });
    }
    Wiring wiring = {
        .arguments = open.arguments, .ports = open.ports, .shapes = open.ResultShapes()};
    if (context_.journal.rewrites() == rewrites_before) return wiring;
    for (size_t i = 0; i < functions.size(); ++i) {
      FunctionBody& body = open.bodies[i];
      ForgetResultShapes(body.graph);
      wiring.callees.functions.merge(FunctionLibrary(body.graph.library()).functions);
      const FunctionSpec& original = *graph_.library().functions.find(functions[i].name)->second;
      ASSIGN_OR_RETURN(wiring.functions.emplace_back(), context_.bodies.Export(original, body));
    }
    return wiring;
  }

  void Rewire(const Wiring& wiring) {
    auto& library = graph_.library().functions;
    library.insert(wiring.callees.functions.begin(), wiring.callees.functions.end());
    for (const auto& function : wiring.functions)
      library.emplace(function->signature.name, function);
    std::vector<Value> inputs = KeptArguments(wiring.arguments);
    inputs.insert(inputs.end(), hoisted_.begin(), hoisted_.end());
    if (OpenNode::KindOf(node_) == Kind::kBranch) inputs.insert(inputs.begin(), node_.input(0));
    for (const Value argument : node_.inputs()) {
      // To forget a dead one would bring the node to life.
      if (!keeps_errors_ && !context_.editor.IsDead(argument)) patch_.Forget(argument);
    }
    const bool op_is_function = library.contains(node_.op().name);
    const Value successor =
        patch_.Emit(op_is_function ? wiring.functions[0]->signature.name : node_.op().name, inputs,
                    RewiredAttrs(node_, wiring));
    if (!patch_.status().ok()) {
      patch_.Discard();
      return;
    }
    // If result 0 is gone, it only says which node stands for this one.
    Results results(std::max(node_.num_outputs(), 1));
    results[0] = successor;
    for (int port = 0; port < std::ssize(wiring.ports); ++port) {
      if (wiring.ports[port] >= 0) results[wiring.ports[port]] = successor.node->output(port);
    }
    Commit(context_, patch_, std::move(results), hoisted_.empty() ? kSpecialize : kHoist);
  }

  const PassContext& context_;
  Graph& graph_;
  Node& node_;
  Patch patch_;
  std::vector<bool> used_;
  bool keeps_errors_;
  std::vector<ValueType> types_;
  std::vector<Value> hoisted_;
};

bool MayRewrite(const PassContext& context, const Node& node) {
  // A session plans a function once for all its calls.
  if (node.Has(Trait::kCall) && !context.exports()) return false;
  // Its arguments are in two lists, and TensorFlow batches those of the first, so none may go.
  if (node.Is("BatchFunction")) return false;
  return TakesFunctions(node) && OpenNode::KindOf(node) && !node.fed() &&
         std::ranges::none_of(node.inputs(),
                              [](Value input) { return input.dtype() == DType::kUnknown; });
}

absl::Status SpecializeAll(const PassContext& context) {
  if (context.editor.graph().library().functions.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<Node*> order, context.editor.Survey());
  std::erase_if(order, [&](const Node* node) { return !MayRewrite(context, *node); });
  absl::flat_hash_map<std::string, int> calls;
  for (const Node* node : order) {
    if (node->Has(Trait::kCall)) ++calls[Callee(*node).name];
  }
  for (Node* node : order) {
    if (node->removed() || !context.journal.HasFuel()) continue;
    context.editor.Refine();  // The shapes of earlier results reach this node's arguments.
    const bool is_shared = node->Has(Trait::kCall) && calls[Callee(*node).name] > 1;
    if (const auto match = Match::Try(AnyNode(), *node, 0))
      Specializer(context, *match, is_shared).Run();
  }
  return absl::OkStatus();
}

}  // namespace

Pass FunctionsPass() {
  using enum Numerics;
  Rules rules = {
      {kSpecialize, kExact,
       "Small constant arguments of a call, a branch or a loop move into its functions."},
      {kRemoveResult, kExact,
       "A call or a branch no longer computes a result that nothing uses. One that may fail stays, "
       "unless TensorFlow would lower the node or fast math is on."},
      {kRemoveArgument, kExact,
       "A call or a branch no longer takes an argument that its functions ignore."},
      {kRemoveState, kExact,
       "A While drops the state that no user, no effect and not its condition depends on. State "
       "that may fail stays, as such a result does."},
      {kHoist, kExact, "An op on the invariants of a While runs once, before the loop."},
  };
  return {"functions", PassLabel::kFunction, std::move(rules), SpecializeAll};
}

}  // namespace graphopt
