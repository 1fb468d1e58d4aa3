#include <deque>

#include "absl/container/flat_hash_map.h"
#include "graph/status_macros.h"
#include "optimizer/engine/commit.h"
#include "optimizer/engine/pass.h"

namespace graphopt {
namespace {

constexpr int64_t kRewritesPerNode = 16;

class Worklist {
 public:
  Worklist(const PassContext& context, PassLabel label, const Rules& rules)
      : context_(context), editor_(context.editor), label_(label), rules_(rules) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(const std::vector<Node*> order, editor_.Survey());
    budget_ = kRewritesPerNode * std::ssize(order);
    Enqueue(order);
    while (!queue_.empty()) {
      RETURN_IF_ERROR(Drain());
      // Types that lag behind the edits are still true. Refining after each edit would instead
      // take quadratic time on a deep or a wide graph.
      const std::vector<Node*> refined = editor_.graph().Refine();
      if (budget_ == 0) break;
      Enqueue(refined);
    }
    return absl::OkStatus();
  }

 private:
  struct Candidate {
    const Rule* rule;
    unsigned orders;
  };

  void Enqueue(const std::vector<Node*>& nodes) {
    queued_.resize(editor_.graph().id_limit());
    for (Node* node : nodes) {
      if (node->removed() || queued_[node->id()]) continue;
      queued_[node->id()] = true;
      queue_.push_back(node);
    }
  }

  absl::Status Drain() {
    while (!queue_.empty() && budget_ > 0) {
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
    for (const Rule& rule : rules_) {
      if (!rule.match.ops.Contains(op)) continue;
      if (rule.numerics == Numerics::kFastMath && !context_.options.fast_math) continue;
      if (context_.options.disabled.contains(std::string(rule.name))) continue;
      entry->second.push_back({&rule, Match::CountOrders(rule.match)});
    }
    return entry->second;
  }

  // Returns whether a rule fired.
  absl::StatusOr<bool> Visit(Node& node) {
    for (const auto [rule, orders] : CandidatesFor(node.op())) {
      for (unsigned order = 0; order < orders; ++order) {
        const std::optional<Match> match = Match::Try(rule->match, node, order);
        if (!match) continue;
        Patch patch(editor_, *match);
        Outcome outcome = rule->rewrite(*match, patch);
        if (!patch.status().ok()) {
          return node.Blame(absl::InternalError(
              absl::StrCat("rule ", rule->name, " built a bad node: ", patch.status().message())));
        }
        const std::optional<Decline> declined =
            Commit(editor_, patch, std::move(outcome), label_, rule->name);
        if (declined) continue;
        context_.Log(rule->name);
        return true;
      }
    }
    return false;
  }

  const PassContext& context_;
  Editor& editor_;
  PassLabel label_;
  const Rules& rules_;
  absl::flat_hash_map<const OpDef*, std::vector<Candidate>> by_op_;
  std::deque<Node*> queue_;
  std::vector<bool> queued_;
  int64_t budget_ = 0;
};

}  // namespace

absl::Status ApplyRules(const PassContext& context, PassLabel label, const Rules& rules) {
  return Worklist(context, label, rules).Run();
}

}  // namespace graphopt
