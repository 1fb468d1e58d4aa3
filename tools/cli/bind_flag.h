#ifndef TOOLS_CLI_BIND_FLAG_H_
#define TOOLS_CLI_BIND_FLAG_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "tools/cli/command.h"

namespace graphopt {

inline constexpr Flag kBindFlag = {
    "bind", "TENSOR=VALUE",
    "Fix this tensor to a value of its dtype, such as false, 0.5 or [1,2], or to a .npy file."};

// By TensorName::ToString. One value fills a tensor whose sizes `shapes` or the graph give.
absl::StatusOr<std::map<std::string, Tensor>> BindingsFrom(
    const Arguments& arguments, const Graph& graph, const std::map<std::string, Shape>& shapes);

}  // namespace graphopt

#endif  // TOOLS_CLI_BIND_FLAG_H_
