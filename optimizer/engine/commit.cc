#include "optimizer/engine/commit.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace graphopt {
namespace {

// What the replaced nodes waited for, and the replacement does not read.
class Waits {
 public:
  // With `fast_math`, a value that is no longer needed is not computed just because it might fail.
  Waits(const Editor& editor, absl::flat_hash_set<Value> still_read, bool fast_math)
      : editor_(editor), still_read_(std::move(still_read)), fast_math_(fast_math) {}

  // Collects what `root` waits for, down through the nodes that the rewrite makes needless.
  void Collect(Node& root, std::span<Node* const> matched) {
    std::vector<Node*> pending = {&root};
    NodeSet seen;
    const NodeSet absorbed(matched.begin(), matched.end());
    while (!pending.empty()) {
      const Node* node = pending.back();
      pending.pop_back();
      for (Node* control : node->control_inputs()) {
        if (!editor_.facts(*control).inert) nodes_.insert(control);
      }
      for (const Value input : node->inputs()) {
        if (still_read_.contains(input) || editor_.facts(*input.node).inert) continue;
        const bool needless = absorbed.contains(input.node) ||
                              (seen.size() < kMaxSkipped && IsBookkeeping(*input.node));
        if (needless) {
          if (seen.insert(input.node).second) pending.push_back(input.node);
        } else if (const Facts& facts = editor_.facts(*input.node);
                   !fast_math_ || facts.effectful || facts.conditional) {
          still_read_.insert(input);  // Once is enough.
          values_.push_back(input);
        }
      }
    }
  }

  size_t size() const { return nodes_.size() + values_.size(); }

  NodeSet ToControlInputs(Editor& editor) && {
    for (const Value value : values_) nodes_.insert(editor.ControlSource(value));
    return std::move(nodes_);
  }

 private:
  static constexpr size_t kMaxSkipped = 32;

  // A constant or a step of shape arithmetic. Waiting for its inputs is as good as waiting for it.
  static bool IsBookkeeping(const Node& node) {
    const bool about_shapes = node.Has(Trait::kShapeOnly) || node.type().elements.has_value();
    return (about_shapes || node.type().constant.valid()) && IsTransparent(node) &&
           CannotFail(node);
  }

  const Editor& editor_;
  absl::flat_hash_set<Value> still_read_;
  bool fast_math_;
  NodeSet nodes_;
  std::vector<Value> values_;
};

class Replacement {
 public:
  Replacement(const PassContext& context, Patch& patch, Results results)
      : context_(context),
        editor_(context.editor),
        patch_(patch),
        root_(patch.root()),
        results_(std::move(results)) {
    // A node with no results gives way to one that the rule names as its result 0.
    results_.resize(std::max(root_.num_outputs(), 1));
  }

  std::optional<Decline> Commit(std::string_view rule) {
    if (std::optional<Decline> decline = Check()) return decline;
    Waits waits(editor_, ValuesRead(), context_.options.fast_math);
    waits.Collect(root_, patch_.inner_nodes());
    if (waits.size() >
        root_.control_inputs().size() + root_.num_inputs() + Editor::kMaxMovedControls) {
      return Decline{"too many control edges would have to move"};
    }
    if (NeedsCarriers(waits.size())) {
      if (root_.Has(Trait::kIdentity) && patch_.new_nodes().empty()) {
        return Decline{"it holds a name or control edges that have no other place"};
      }
      for (Value& result : results_) {
        if (IsOld(result)) result = patch_.Emit("Identity", {result});
      }
    }
    root_name_ = root_.name();
    Apply(std::move(waits).ToControlInputs(editor_));
    Name(rule);
    return std::nullopt;
  }

 private:
  bool IsOld(Value result) const { return result.node != nullptr && !patch_.IsNew(*result.node); }

  std::optional<Decline> Check() {
    const int last_kept = editor_.LastKeptPort(root_);
    const bool is_named = last_kept > 0 || (last_kept == 0 && !IsOld(results_[0]));
    for (int port = 0; is_named && port <= last_kept; ++port) {
      if (IsOld(results_[port]) || results_[port] != Value{results_[0].node, port}) {
        return Decline{"callers read results that no one new node would give"};
      }
    }
    std::vector<bool> used = patch_.UsedResults();
    if (!used.empty() && editor_.IsKept(root_)) used[0] = true;
    for (int port = 0; port < root_.num_outputs(); ++port) {
      if (used[port] && results_[port].node == nullptr) return Decline{"another result is in use"};
    }
    device_ = root_.device;
    for (const Node* inner : patch_.inner_nodes()) {
      if (device_.empty()) device_ = inner->device;
      if (!inner->device.empty() && inner->device != device_) {
        return Decline{"the nodes are on different devices"};
      }
    }
    for (const Patch::NewNode& added : patch_.new_nodes()) {
      if (!added.node->shape_error().ok()) return Decline{"the shapes do not fit"};
    }
    return std::nullopt;
  }

  // Whether only the users of one of several old results need to wait for it. That is not so
  // if there are none, or if the users of the others must follow its effects or die with it.
  bool IsLeftToItsUsers(int port, const std::vector<bool>& used) const {
    const Facts& facts = editor_.facts(*results_[port].node);
    return used[port] && !facts.effectful && !facts.conditional;
  }

  absl::flat_hash_set<Value> ValuesRead() const {
    absl::flat_hash_set<Value> values;
    const std::vector<bool> used = patch_.UsedResults();
    for (int port = 0; port < std::ssize(results_); ++port) {
      if (results_.size() == 1 || !IsOld(results_[port]) || IsLeftToItsUsers(port, used))
        values.insert(results_[port]);
    }
    for (const Patch::NewNode& added : patch_.new_nodes()) {
      values.insert(added.node->inputs().begin(), added.node->inputs().end());
    }
    for (const Value value : patch_.forgotten()) {
      const Facts& facts = editor_.facts(*value.node);
      if ((!facts.writes && !facts.conditional) || editor_.IsDead(value)) values.insert(value);
    }
    return values;
  }

  // Whether results that exist already need an Identity, to bear the root's name or control edges.
  bool NeedsCarriers(size_t num_waits) const {
    if (std::ranges::none_of(results_, [&](Value result) { return IsOld(result); })) return false;
    if (editor_.IsKept(root_) || !Editor::CanHandOver(root_, num_waits)) return true;
    return !root_.control_users().empty() && std::ranges::any_of(results_, [&](Value result) {
      return IsOld(result) && NeedsAnchor(result);
    });
  }

  // A constant is only in a loop's frame if it waits for something that is.
  Node* FrameAnchor(const NodeSet& controls) const {
    if (!editor_.facts(root_).conditional) return nullptr;
    for (const Patch::NewNode& added : patch_.new_nodes()) {
      for (const Value input : added.node->inputs()) {
        if (IsOld(input) && editor_.facts(*input.node).conditional) {
          return editor_.ControlSource(input);
        }
      }
    }
    return controls.empty() || patch_.leaves_frame() ? nullptr : *controls.begin();
  }

  void Adopt(Node* node) const {
    node->device = device_;
    if (node->Is("Const")) return;
    for (const auto& [name, value] : root_.attrs().entries()) {
      if (name.starts_with("_Xla")) editor_.graph().SetAttr(node, name, value);
    }
  }

  void Apply(const NodeSet& controls) {
    NodeSet finals;
    for (const Value result : results_) {
      if (result.node != nullptr) finals.insert(result.node);
    }
    std::optional<Node*> anchor;
    for (const Patch::NewNode& added : patch_.new_nodes()) {
      Adopt(added.node);
      if (finals.contains(added.node)) {
        added.node->extra = root_.extra;
        for (Node* control : controls) Graph::AddControlEdge(control, added.node);
      } else if (added.node->num_inputs() == 0) {
        if (!anchor) anchor = FrameAnchor(controls);
        if (*anchor != nullptr) Graph::AddControlEdge(*anchor, added.node);
      }
      editor_.Note(added.node);
    }
    if (std::ranges::any_of(results_, [&](Value result) { return IsOld(result); })) {
      editor_.HandOver(root_, controls);
    }
    std::vector<Node*> awaited(finals.begin(), finals.end());
    std::erase_if(awaited, [&](const Node* node) { return editor_.facts(*node).inert; });
    editor_.Replace(&root_, results_, awaited, results_[0].node);
    for (Node* node : finals) editor_.RemoveIfDead(node);
    for (const Patch::NewNode& added : patch_.new_nodes()) editor_.RemoveIfDead(added.node);
  }

  void Name(std::string_view rule) const {
    Graph& graph = editor_.graph();
    // Backwards, so that the replacement has the first choice.
    for (const Patch::NewNode& added : std::views::reverse(patch_.new_nodes())) {
      if (added.node->removed() || editor_.IsKept(*added.node)) continue;
      // The state of the random ops in a function belongs to the name of the node that runs it.
      const bool is_successor = added.origin == root_name_ && TakesFunctions(*added.node);
      std::string name =
          is_successor ? root_name_ : RewrittenName(added.origin, context_.pass.label, rule);
      if (!added.role.empty()) absl::StrAppend(&name, "_", added.role);
      graph.Rename(added.node, graph.UnusedName(name));
    }
  }

  const PassContext& context_;
  Editor& editor_;
  Patch& patch_;
  Node& root_;
  Results results_;
  std::string device_;
  std::string root_name_;
};

std::optional<Decline> HandOver(Editor& editor, Node& root) {
  if (editor.IsKept(root)) return Decline{"callers name it"};
  const NodeSet controls = root.control_inputs();
  if (!Editor::CanHandOver(root, controls.size())) {
    return Decline{"its users are too many, or are control flow"};
  }
  editor.HandOver(root, controls);
  for (Node* control : controls) editor.RemoveControlEdge(control, &root);
  editor.Note(&root);
  for (Node* user : NodeSet(root.control_users())) editor.RemoveControlEdge(&root, user);
  return std::nullopt;
}

}  // namespace

std::optional<Decline> Commit(const PassContext& context, Patch& patch, Outcome outcome,
                              std::string_view rule) {
  Editor& editor = context.editor;
  if (const auto* value = std::get_if<Value>(&outcome)) outcome = Results{*value};
  std::optional<Decline> decline;
  if (auto* results = std::get_if<Results>(&outcome)) {
    decline = Replacement(context, patch, std::move(*results)).Commit(rule);
  } else if (const auto* drop = std::get_if<DropControlInputs>(&outcome)) {
    for (Node* control : drop->nodes) editor.RemoveControlEdge(control, &patch.root());
    editor.Note(&patch.root());
  } else if (std::holds_alternative<HandOverControlInputs>(outcome)) {
    decline = HandOver(editor, patch.root());
  } else {
    decline = std::get<Decline>(outcome);
  }
  if (decline) patch.Discard();
  return decline;
}

}  // namespace graphopt
