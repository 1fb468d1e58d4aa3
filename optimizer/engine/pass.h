#ifndef OPTIMIZER_ENGINE_PASS_H_
#define OPTIMIZER_ENGINE_PASS_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "optimizer/engine/editor.h"
#include "optimizer/engine/naming.h"
#include "optimizer/engine/rule.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// What one run of a pass works with.
struct PassContext {
  Editor& editor;
  const OptimizerOptions& options;
  std::map<std::string, int>& rules_fired;

  // Every change to the graph is logged here.
  void Log(std::string_view rule) const { ++rules_fired[std::string(rule)]; }
};

// Applies those of `rules` that the options allow until none fires, or a budget in proportion to
// the graph's size is spent. At each node, the first rule that fires wins.
absl::Status ApplyRules(const PassContext& context, PassLabel label, const Rules& rules);

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_PASS_H_
