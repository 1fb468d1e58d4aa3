#ifndef EXECUTOR_TEST_SUPPORT_H_
#define EXECUTOR_TEST_SUPPORT_H_

#include <string>
#include <vector>

#include "executor/session.h"
#include "graph/io/notation.h"
#include "graph/link.h"

namespace graphopt {

inline Graph ParseGraph(std::string_view text) { return Link(ParseNotation(text).value()).value(); }

inline Tensor TensorOf(std::string_view text) { return ParseTensor(text).value(); }

// No pass changes the graph, so that a test reaches the executor with what it wrote.
inline SessionOptions AsWritten(Jit jit) {
  SessionOptions options = SessionOptions::Unoptimized();
  options.jit = jit;
  return options;
}

inline std::vector<std::string> OpsOf(const Trace& trace) {
  std::vector<std::string> ops;
  for (const StepRecord& step : trace) ops.push_back(step.op);
  return ops;
}

}  // namespace graphopt

#endif  // EXECUTOR_TEST_SUPPORT_H_
