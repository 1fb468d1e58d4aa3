#ifndef EXECUTOR_CALL_STEP_H_
#define EXECUTOR_CALL_STEP_H_

#include <memory>

#include "executor/model.h"
#include "executor/step.h"

namespace graphopt {

// The step for a call that was not inlined. The arguments must outlive it.
std::unique_ptr<Step> MakeCallStep(const Node& call, const GraphHeader& header, Model& model);

}  // namespace graphopt

#endif  // EXECUTOR_CALL_STEP_H_
