#ifndef EXECUTOR_ROUTING_STEPS_H_
#define EXECUTOR_ROUTING_STEPS_H_

#include <memory>

#include "executor/step.h"

namespace graphopt {

// Whether the op only passes tensors on, so that it needs no kernel and takes any dtype.
bool IsRouting(const OpDef& op);

// Whether the node's second input chooses the result that gets its first.
bool IsSwitch(const Node& node);

// The step for such a node, or for a Const that control flow may make dead.
std::unique_ptr<Step> MakeRoutingStep(const Node& node);

}  // namespace graphopt

#endif  // EXECUTOR_ROUTING_STEPS_H_
