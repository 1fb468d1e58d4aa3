#include "optimizer/inline/splice.h"

#include <algorithm>

#include "graph/status_macros.h"
#include "optimizer/engine/marks.h"
#include "optimizer/engine/node_properties.h"

namespace graphopt {
namespace {

// The copy follows the call's control inputs, is in the call's branch or loop, has its effects
// after those that its arguments come from, and gives results after its effects. As in TensorFlow,
// an argument that the body ignores is not computed.
class Splicer {
 public:
  Splicer(Editor& editor, Node& call, const Template& function, std::optional<bool> compile_mark)
      : editor_(editor),
        graph_(editor.graph()),
        call_(call),
        function_(function),
        compile_mark_(compile_mark),
        copies_(function.body.graph.id_limit()) {}

  absl::StatusOr<std::vector<Node*>> Run() {
    start_ = Join("start", Prerequisites());
    BindArguments();
    frame_ = FrameAnchor();
    if (function_.has_effects) ready_ = Join("ready", EarlierEffects());
    std::vector<Node*> calls;
    for (const Node* node : function_.order) {
      if (node->Is("_Retval")) continue;
      if (copies_[node->id()].node != nullptr) continue;  // An argument.
      ASSIGN_OR_RETURN(Node* const copy, Copy(*node));
      copies_[node->id()] = copy->output();
      if (copy->Has(Trait::kCall)) calls.push_back(copy);
    }
    RETURN_IF_ERROR(ReplaceCall());
    return calls;
  }

 private:
  std::string Scoped(std::string_view name) const { return absl::StrCat(call_.name(), "/", name); }

  // A NoOp after `inputs`, or null if there are none.
  Node* Join(std::string_view name, const NodeSet& inputs) {
    if (inputs.empty()) return nullptr;
    Node* join = *graph_.AddNode(graph_.UnusedName(Scoped(name)), "NoOp", {});
    join->device = call_.device;
    for (Node* input : inputs) Graph::AddControlEdge(input, join);
    editor_.Note(join);
    return join;
  }

  // An invariant of a TF1 loop is still live when the loop ends. A result that came from it alone
  // would keep the loop going, so such a call is dead as soon as any argument is.
  NodeSet Prerequisites() {
    NodeSet nodes = call_.control_inputs();
    auto is_invariant = [](Value input) { return input.node->attrs().Bool("is_constant"); };
    if (std::ranges::none_of(call_.inputs(), is_invariant)) return nodes;
    for (const Value input : call_.inputs()) {
      if (!is_invariant(input)) nodes.insert(editor_.ControlSource(input));
    }
    return nodes;
  }

  Value Relay(std::string_view name, Value value, DType dtype, Node* after) {
    Node* relay = editor_.AddIdentity(Scoped(name), value, dtype, call_.device);
    if (after != nullptr) Graph::AddControlEdge(after, relay);
    if (compile_mark_) graph_.SetAttr(relay, kCompileMark, *compile_mark_);
    editor_.Note(relay);
    return relay->output();
  }

  void BindArguments() {
    for (int i = 0; i < call_.num_inputs(); ++i) {
      const Node& argument = *function_.body.arguments[i];
      Value value = call_.input(i);
      const bool awaited = !argument.control_users().empty();
      if (start_ != nullptr || awaited || value.type().is_ref || value.dtype() == DType::kUnknown) {
        value = Relay(argument.name(), value, argument.type().dtype, start_);
      }
      copies_[argument.id()] = value;
    }
  }

  // What a node without inputs waits for, so as to run only when and where the call does.
  Node* FrameAnchor() {
    if (start_ != nullptr && editor_.facts(*start_).conditional) return start_;
    std::optional<Value> best;
    for (const Node* argument : function_.body.arguments) {
      const Value value = copies_[argument->id()];
      if (!editor_.facts(*value.node).conditional) continue;
      if (HasUsers(*argument)) return editor_.ControlSource(value);
      if (!best) best = value;
    }
    return best ? editor_.ControlSource(*best) : start_;
  }

  // The arguments that come from an effect, or that may be dead.
  NodeSet EarlierEffects() {
    NodeSet earlier;
    for (const Node* argument : function_.body.arguments) {
      const Value value = copies_[argument->id()];
      const Facts facts = editor_.facts(*value.node);
      if (HasUsers(*argument) && (facts.effectful || facts.conditional)) {
        earlier.insert(editor_.ControlSource(value));
      }
    }
    return earlier;
  }

  Value CopyOf(Value value) const {
    const Value copy = copies_[value.node->id()];
    return {copy.node, copy.port + value.port};
  }

  absl::StatusOr<Node*> Copy(const Node& node) {
    std::vector<Value> inputs;
    for (const Value input : node.inputs()) inputs.push_back(CopyOf(input));
    AttrMap attrs = node.attrs();
    attrs.Erase("_class");  // It names nodes of the function.
    if (compile_mark_ && !node.Is("Const") && attrs.Find(kCompileMark) == nullptr) {
      attrs.Set(kCompileMark, *compile_mark_);
    }
    ASSIGN_OR_RETURN(Node* const copy, graph_.AddNode(graph_.UnusedName(Scoped(node.name())),
                                                      node.op().name, inputs, std::move(attrs)));
    copy->device = node.device.empty() ? call_.device : node.device;
    copy->extra = node.extra;
    for (const Node* input : node.control_inputs()) {
      Graph::AddControlEdge(copies_[input->id()].node, copy);
    }
    if (frame_ != nullptr && inputs.empty()) Graph::AddControlEdge(frame_, copy);
    if (ready_ != nullptr && node.Has(Trait::kStateful)) {
      Graph::AddControlEdge(ready_, copy);
    }
    editor_.Note(copy);
    return copy;
  }

  absl::Status ReplaceCall() {
    NodeSet effects;
    if (start_ != nullptr) effects.insert(start_);
    for (const Node* node : function_.body.control_results)
      effects.insert(copies_[node->id()].node);
    Node* end = Join("end", effects);

    std::vector<Value> results;
    for (const Node* retval : function_.body.results) {
      const Value value = CopyOf(retval->input(0));
      const bool direct = end == nullptr && !value.type().is_ref;
      results.push_back(
          direct ? value
                 : Relay(absl::StrCat("output_", results.size()), value, value.dtype(), end));
    }
    // One node stands for the whole call, to bear its name and its control users.
    Node* whole = nullptr;
    if (editor_.IsKept(call_) || !call_.control_users().empty()) {
      ASSIGN_OR_RETURN(whole, graph_.AddNode(graph_.UnusedName(Scoped("outputs")),
                                             results.empty() ? "NoOp" : "IdentityN", results));
      whole->device = call_.device;
      if (end != nullptr) Graph::AddControlEdge(end, whole);
      editor_.Note(whole);
    }
    editor_.Replace(&call_, results, {&whole, whole != nullptr ? 1U : 0U}, whole);
    return absl::OkStatus();
  }

  Editor& editor_;
  Graph& graph_;
  Node& call_;
  const Template& function_;
  std::optional<bool> compile_mark_;
  std::vector<Value> copies_;  // Result 0 of what each node of the body became, by id.
  Node* start_ = nullptr;
  Node* frame_ = nullptr;
  Node* ready_ = nullptr;
};

}  // namespace

absl::StatusOr<std::vector<Node*>> Splice(Editor& editor, Node& call, const Template& function,
                                          std::optional<bool> compile_mark) {
  return Splicer(editor, call, function, compile_mark).Run();
}

}  // namespace graphopt
