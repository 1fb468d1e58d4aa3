#ifndef EXECUTOR_TRACE_H_
#define EXECUTOR_TRACE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graph/device_name.h"

namespace graphopt {

struct OpRecord {
  std::string node;
  std::string op;
  std::string label;  // `name = Op(inputs)`.
};

// What one step recorded when it ran. Constants, feeds and fetches are no steps.
struct StepRecord : OpRecord {
  std::vector<OpRecord> members;  // For an `_XlaRun`: the ops of its cluster.
  int64_t start_nanos = 0;        // Unix time.
  int64_t duration_nanos = 0;
  int device = kCpu;  // A copy counts as its GPU's.
};

using Trace = std::vector<StepRecord>;

}  // namespace graphopt

#endif  // EXECUTOR_TRACE_H_
