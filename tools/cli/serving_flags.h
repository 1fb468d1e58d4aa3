// TensorFlow Serving's flags, under its names.

#ifndef TOOLS_CLI_SERVING_FLAGS_H_
#define TOOLS_CLI_SERVING_FLAGS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "server/server.h"
#include "tools/cli/command.h"

namespace graphopt {

std::vector<Flag> ServingFlags();

// Changes `options`, whose session is set. `has_listen` says that the address is already chosen.
absl::Status ApplyServingFlags(const Arguments& arguments, bool has_listen, ServerOptions& options);

}  // namespace graphopt

#endif  // TOOLS_CLI_SERVING_FLAGS_H_
