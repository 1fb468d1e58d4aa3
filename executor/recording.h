#ifndef EXECUTOR_RECORDING_H_
#define EXECUTOR_RECORDING_H_

#include "executor/trace.h"
#include "graph/graph.h"
#include "graph/graph_spec.h"

namespace graphopt {

OpRecord RecordOf(const NodeSpec& node);
OpRecord RecordOf(const Node& node);

// Times a step from its construction. Without a trace it does nothing.
class StepTimer {
 public:
  explicit StepTimer(Trace* trace);

  // Adds the step to the trace, which must exist.
  StepRecord& Record(OpRecord op) const;

 private:
  Trace* trace_;
  int64_t start_nanos_ = 0;
};

}  // namespace graphopt

#endif  // EXECUTOR_RECORDING_H_
