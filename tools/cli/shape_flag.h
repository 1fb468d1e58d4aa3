#ifndef TOOLS_CLI_SHAPE_FLAG_H_
#define TOOLS_CLI_SHAPE_FLAG_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "tools/cli/command.h"

namespace graphopt {

inline constexpr Flag kShapeFlag = {"shape", "INPUT=SIZE,...",
                                    "Take this input to have these sizes."};

// By the input's name, without ":0". Of two for one name the last counts.
absl::StatusOr<std::map<std::string, Shape>> ShapesFrom(const Arguments& arguments);

absl::Status SetInputShapes(Graph& graph, const std::map<std::string, Shape>& shapes);

}  // namespace graphopt

#endif  // TOOLS_CLI_SHAPE_FLAG_H_
