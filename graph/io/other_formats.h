// Files that people take for a graph, each with what to do about it.

#ifndef GRAPH_IO_OTHER_FORMATS_H_
#define GRAPH_IO_OTHER_FORMATS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace graphopt {

// By a file's first bytes.
absl::Status RefuseOtherFormats(std::string_view start);

// By the names in and around `path`, which holds no model.
absl::Status RefuseOtherLayouts(const std::string& path);

}  // namespace graphopt

#endif  // GRAPH_IO_OTHER_FORMATS_H_
