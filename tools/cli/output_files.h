#ifndef TOOLS_CLI_OUTPUT_FILES_H_
#define TOOLS_CLI_OUTPUT_FILES_H_

#include <functional>
#include <span>
#include <string>

#include "absl/status/status.h"

namespace graphopt {

struct OutputFile {
  std::string path;
  // Writes the contents to the path that it is given, which may be that of a draft.
  std::function<absl::Status(const std::string&)> write;
};

// If one cannot be written, no regular file is touched.
absl::Status WriteOutputFiles(std::span<const OutputFile> files);

}  // namespace graphopt

#endif  // TOOLS_CLI_OUTPUT_FILES_H_
