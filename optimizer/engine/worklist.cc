#include <deque>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "optimizer/engine/commit.h"
#include "optimizer/engine/pass.h"

namespace graphopt {
namespace {

constexpr int64_t kRewritesPerNode = 16;

bool NeedsFastMath(const Rule& rule, const Match& match) {
  if (rule.numerics != Numerics::kIntegers) return rule.numerics == Numerics::kFastMath;
  const DType dtype = match[kX].dtype();
  return !IsInteger(dtype) && dtype != DType::kBool;
}

// The nodes that an outcome puts in the root's place.
std::vector<Node*> Successors(const Outcome& outcome, const Patch& patch) {
  NodeSet nodes;
  for (const Patch::NewNode& added : patch.new_nodes()) nodes.insert(added.node);
  if (const auto* value = std::get_if<Value>(&outcome)) nodes.insert(value->node);
  if (const auto* results = std::get_if<Results>(&outcome)) {
    for (const Value result : *results) {
      if (result.node != nullptr) nodes.insert(result.node);
    }
  }
  return {nodes.begin(), nodes.end()};
}

absl::StatusOr<bool> Rewrite(const PassContext& context, const Rule& rule, const Match& match) {
  Node& node = match.root();
  const bool explains = context.options.explain;
  const bool is_barred = !context.options.fast_math && NeedsFastMath(rule, match);
  if (is_barred && !explains) return false;

  Patch patch(context, match);
  Outcome outcome = rule.rewrite(match, patch);
  if (!patch.status().ok()) {
    return node.Blame(absl::InternalError(
        absl::StrCat("rule ", rule.name, " built a bad node: ", patch.status().message())));
  }
  if (is_barred && !std::holds_alternative<Decline>(outcome)) {
    outcome = Decline{"it could change the results, so it needs --fast-math"};
  }
  Event event = context.EventAt(rule.name, node);
  std::vector<Node*> successors;
  if (explains) {
    for (const Node* inner : patch.inner_nodes()) event.absorbed.push_back(inner->name());
    successors = Successors(outcome, patch);
  }
  if (const auto declined = Commit(context, patch, std::move(outcome), rule.name)) {
    if (!declined->reason.empty()) context.Explain(rule.name, node, declined->reason);
    return false;
  }
  context.Log(rule.name, std::move(event), successors);
  return true;
}

absl::StatusOr<bool> TryOrders(const PassContext& context, const Rule& rule, unsigned orders,
                               Node& node) {
  for (unsigned order = 0; order < orders; ++order) {
    const std::optional<Match> match = Match::Try(rule.match, node, order);
    if (!match) continue;
    ASSIGN_OR_RETURN(const bool fired, Rewrite(context, rule, *match));
    if (fired) return true;
  }
  return false;
}

class Worklist {
 public:
  explicit Worklist(const PassContext& context) : context_(context), editor_(context.editor) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(std::vector<Node*> order, editor_.Survey());
    budget_ = kRewritesPerNode * std::ssize(order);
    Enqueue(editor_.NearChangesSince(context_.last_run, std::move(order)));
    while (!queue_.empty() && MayGoOn()) {
      RETURN_IF_ERROR(Drain());
      // Types that lag behind the edits are still true. Refining after each edit would instead
      // take quadratic time on a deep or a wide graph.
      editor_.Refine();
      Enqueue(editor_.TakeTouched());
    }
    return absl::OkStatus();
  }

 private:
  struct Candidate {
    const Rule* rule;
    unsigned orders;
  };

  bool MayGoOn() const { return budget_ > 0 && context_.journal.HasFuel(); }

  void Enqueue(const std::vector<Node*>& nodes) {
    queued_.resize(editor_.graph().id_limit());
    for (Node* node : nodes) {
      if (node->removed() || queued_[node->id()] || CandidatesFor(node->op()).empty()) continue;
      queued_[node->id()] = true;
      queue_.push_back(node);
    }
  }

  absl::Status Drain() {
    while (!queue_.empty() && MayGoOn()) {
      Node* node = queue_.front();
      queue_.pop_front();
      queued_[node->id()] = false;
      if (node->removed()) continue;
      ASSIGN_OR_RETURN(const bool fired, Visit(*node));
      if (!fired) continue;
      --budget_;
      Enqueue(editor_.TakeTouched());
    }
    return absl::OkStatus();
  }

  const std::vector<Candidate>& CandidatesFor(const OpDef& op) {
    const auto [entry, is_new] = by_op_.try_emplace(&op);
    if (!is_new) return entry->second;
    for (const Rule& rule : context_.pass.rules) {
      if (rule.rewrite == nullptr || !rule.match.ops.Contains(op)) continue;
      if (context_.Enables(rule.name))
        entry->second.push_back({&rule, Match::CountOrders(rule.match)});
    }
    return entry->second;
  }

  // Returns whether a rule fired.
  absl::StatusOr<bool> Visit(Node& node) {
    for (const auto [rule, orders] : CandidatesFor(node.op())) {
      ASSIGN_OR_RETURN(const bool fired, TryOrders(context_, *rule, orders, node));
      if (fired) return true;
    }
    return false;
  }

  const PassContext& context_;
  Editor& editor_;
  absl::flat_hash_map<const OpDef*, std::vector<Candidate>> by_op_;
  std::deque<Node*> queue_;
  std::vector<bool> queued_;
  int64_t budget_ = 0;
};

}  // namespace

absl::Status ApplyRules(const PassContext& context) { return Worklist(context).Run(); }

absl::StatusOr<bool> ApplyRule(const PassContext& context, const Rule& rule, Node& node) {
  if (!context.Allows(rule.name) || !rule.match.ops.Contains(node.op())) return false;
  return TryOrders(context, rule, Match::CountOrders(rule.match), node);
}

}  // namespace graphopt
