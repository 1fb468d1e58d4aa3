#ifndef OPTIMIZER_ENGINE_COMMIT_H_
#define OPTIMIZER_ENGINE_COMMIT_H_

#include <optional>
#include <string_view>

#include "optimizer/engine/pass.h"

namespace graphopt {

// Carries out what a rule decided. If the rule declined, or its outcome would break a kept name, a
// device or an order, this says why and leaves the graph as it was before the rule.
std::optional<Decline> Commit(const PassContext& context, Patch& patch, Outcome outcome,
                              std::string_view rule);

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_COMMIT_H_
