#ifndef GRAPH_IO_GRAPH_FILE_H_
#define GRAPH_IO_GRAPH_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/graph_spec.h"

namespace graphopt {

// Reads a binary or text GraphDef, told apart by content. Errors name the file.
absl::StatusOr<GraphSpec> ReadGraphFile(const std::string& path);
// The same for the contents of such a file.
absl::StatusOr<GraphSpec> ParseGraphFile(std::string_view contents);

// Whether `path` ends in .pbtxt, .pbtext, .prototxt, .textproto, .txtpb or .txt, in any letter
// case.
bool NamesTextFile(std::string_view path);

// Writes text if `path` names a text file, and binary otherwise. Equal graphs give equal bytes.
absl::Status WriteGraphFile(const GraphSpec& graph, const std::string& path);

}  // namespace graphopt

#endif  // GRAPH_IO_GRAPH_FILE_H_
