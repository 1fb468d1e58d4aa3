#ifndef EXECUTOR_FRAME_STEP_H_
#define EXECUTOR_FRAME_STEP_H_

#include <memory>

#include "executor/plan.h"

namespace graphopt {

// The step for a TF1 loop: a nested plan that runs again while any NextIteration is live.
absl::StatusOr<std::unique_ptr<Step>> MakeFrameStep(const Region& loop,
                                                    Plan::StepFactory make_step);

}  // namespace graphopt

#endif  // EXECUTOR_FRAME_STEP_H_
