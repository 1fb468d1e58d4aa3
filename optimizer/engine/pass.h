#ifndef OPTIMIZER_ENGINE_PASS_H_
#define OPTIMIZER_ENGINE_PASS_H_

#include <map>

#include "optimizer/engine/editor.h"
#include "optimizer/engine/journal.h"
#include "optimizer/engine/naming.h"
#include "optimizer/engine/rule.h"

namespace graphopt {

struct PassContext;

struct Pass {
  std::string_view name;
  PassLabel label = PassLabel::kDependency;
  Rules rules;
  // If set, it is called in place of ApplyRules.
  absl::Status (*run)(const PassContext&) = nullptr;
  // If set, it alone decides whether the pass runs, whatever names the options list.
  bool (*is_asked_for)(const OptimizerOptions&) = nullptr;
};

inline bool Always(const OptimizerOptions& /*options*/) { return true; }

class Bodies;

// What one run of a pass works with.
struct PassContext {
  const Pass& pass;
  Editor& editor;
  const OptimizerOptions& options;
  Journal& journal;
  Bodies& bodies;
  std::string_view function;  // Whose body the graph is, if any.
  std::map<std::string, int>& rules_fired;
  // The editor's clock when this pass last ended, or -1. What is older has been looked at.
  int64_t last_run = -1;
  int first_new_id = 0;  // Of the nodes that were added since.

  // Whether a file is being made, and not the plan of a session.
  bool exports() const { return options.placement == Placement::kKeep; }
  bool Enables(std::string_view rule) const;
  bool Allows(std::string_view rule) const { return journal.HasFuel() && Enables(rule); }

  // An event for the node as it is now. It is empty unless the options ask for explanations.
  Event EventAt(std::string_view rule, const Node& node) const;
  // Every change to the graph is logged here.
  void Log(std::string_view rule, Event event, std::span<Node* const> results = {}) const;
  void Explain(std::string_view rule, const Node& node, std::string_view why_not) const;
};

// Applies those of the pass's rules that the options allow until none fires, or a budget in
// proportion to the graph's size is spent. At each node, the first rule that fires wins.
absl::Status ApplyRules(const PassContext& context);

// Tries one rule at one node, after a Survey. Returns whether it fired.
absl::StatusOr<bool> ApplyRule(const PassContext& context, const Rule& rule, Node& node);

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_PASS_H_
