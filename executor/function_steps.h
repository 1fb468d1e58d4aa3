#ifndef EXECUTOR_FUNCTION_STEPS_H_
#define EXECUTOR_FUNCTION_STEPS_H_

#include <memory>
#include <string>

#include "executor/model.h"
#include "executor/step.h"

namespace graphopt {

// Whether the op is a call, an If, a Case or a While.
bool RunsFunctions(const OpDef& op);

// Whether it is an If or a Case, whose first input does that.
bool ChoosesBranch(const OpDef& op);

// Where such a node stands. The model must outlive its step.
struct CallSite {
  const Node& node;
  std::shared_ptr<const Graph> graph;
  std::string unique_name;
  Clustering clustering;
  Model& model;
};

// The node's label comes first in a trace, and then the steps of the bodies that ran.
std::unique_ptr<Step> MakeFunctionStep(const CallSite& site);

}  // namespace graphopt

#endif  // EXECUTOR_FUNCTION_STEPS_H_
