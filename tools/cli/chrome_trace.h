#ifndef TOOLS_CLI_CHROME_TRACE_H_
#define TOOLS_CLI_CHROME_TRACE_H_

#include <string>

#include "executor/trace.h"

namespace graphopt {

// The JSON that Perfetto and chrome://tracing open: a bar for each step, titled with its op.
std::string ChromeTrace(const Trace& trace);

}  // namespace graphopt

#endif  // TOOLS_CLI_CHROME_TRACE_H_
