#include "optimizer/inline/splice.h"

#include "graph/status_macros.h"
#include "optimizer/engine/marks.h"

namespace graphopt {
namespace {

// A call starts when all its inputs are there, is dead if one of them is, and ends when its effects
// are done. The NoOps "start" and "end" say the same of the copy, where that can be observed.
class Splicer {
 public:
  Splicer(Editor& editor, Node& call, const Template& function, std::optional<bool> compile_mark)
      : editor_(editor),
        graph_(editor.graph()),
        call_(call),
        function_(function),
        compile_mark_(compile_mark),
        guards_everything_(editor.facts(call).conditional || !call.control_inputs().empty()),
        copies_(function.body.graph.id_limit()) {}

  absl::StatusOr<std::vector<Node*>> Run() {
    start_ = Join("start", StartConditions());
    BindArguments();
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

  Value Relay(std::string_view name, Value value, DType dtype, Node* after) {
    Node* relay = editor_.AddIdentity(Scoped(name), value, dtype, call_.device);
    if (after != nullptr) Graph::AddControlEdge(after, relay);
    if (compile_mark_) graph_.SetAttr(relay, kCompileMark, *compile_mark_);
    editor_.Note(relay);
    return relay->output();
  }

  NodeSet StartConditions() {
    NodeSet conditions = call_.control_inputs();
    for (int i = 0; i < call_.num_inputs(); ++i) {
      const Facts facts = editor_.facts(*call_.input(i).node);
      const bool unread = function_.body.arguments[i]->uses().empty();
      if (facts.conditional || (facts.effectful && (function_.has_effects || unread))) {
        conditions.insert(editor_.ControlSource(call_.input(i)));
      }
    }
    return conditions;
  }

  void BindArguments() {
    for (int i = 0; i < call_.num_inputs(); ++i) {
      const Node& argument = *function_.body.arguments[i];
      Value value = call_.input(i);
      const bool awaited = !argument.control_users().empty();
      // A call reads a reference once, before any of its effects.
      if (guards_everything_ || awaited || value.type().is_ref ||
          value.dtype() == DType::kUnknown) {
        value = Relay(argument.name(), value, argument.type().dtype, start_);
        if (call_.input(i).type().is_ref) reads_.insert(value.node);
      }
      copies_[argument.id()] = value;
    }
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
    const bool has_effect = node.Has(Trait::kStateful | Trait::kCall);
    if (start_ != nullptr && (guards_everything_ ? inputs.empty() : has_effect)) {
      Graph::AddControlEdge(start_, copy);
    }
    if (has_effect) {
      for (Node* read : reads_) Graph::AddControlEdge(read, copy);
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
  bool guards_everything_;     // Whether even pure nodes must wait for the start.
  std::vector<Value> copies_;  // Result 0 of what each node of the body became, by id.
  Node* start_ = nullptr;
  NodeSet reads_;
};

}  // namespace

absl::StatusOr<std::vector<Node*>> Splice(Editor& editor, Node& call, const Template& function,
                                          std::optional<bool> compile_mark) {
  return Splicer(editor, call, function, compile_mark).Run();
}

}  // namespace graphopt
