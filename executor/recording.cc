#include "executor/recording.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "graph/link.h"

namespace graphopt {

OpRecord RecordOf(const NodeSpec& node) {
  return {node.name, node.op,
          absl::StrCat(node.name, " = ", node.op, "(", absl::StrJoin(node.inputs, ", "), ")")};
}

OpRecord RecordOf(const Node& node) { return RecordOf(Unlink(node)); }

StepTimer::StepTimer(Trace* trace) : trace_(trace) {
  if (trace != nullptr) start_nanos_ = absl::GetCurrentTimeNanos();
}

StepRecord& StepTimer::Record(OpRecord op) const {
  return trace_->emplace_back(
      StepRecord{std::move(op), {}, start_nanos_, absl::GetCurrentTimeNanos() - start_nanos_});
}

}  // namespace graphopt
