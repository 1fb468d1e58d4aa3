#ifndef EXECUTOR_GUARDS_H_
#define EXECUTOR_GUARDS_H_

// Steps around the step of one node, for what few nodes need, so that the others pay nothing.

#include <memory>

#include "executor/step.h"

namespace graphopt {

// Runs `step` only if the node is live, and else makes all outputs dead. The result takes and gives
// the signals of a conditional Region.
std::unique_ptr<Step> SkipWhenDead(const Node& node, std::unique_ptr<Step> step);

// Reads the references that flow into inputs that take values, if the node has any such.
std::unique_ptr<Step> ReadReferences(const Node& node, std::unique_ptr<Step> step);

// Makes the results of `step` fit to leave their graph: reads references and refuses dead values.
std::unique_ptr<Step> SettleResults(std::vector<Value> results, std::unique_ptr<Step> step);

}  // namespace graphopt

#endif  // EXECUTOR_GUARDS_H_
