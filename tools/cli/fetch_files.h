#ifndef TOOLS_CLI_FETCH_FILES_H_
#define TOOLS_CLI_FETCH_FILES_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "graph/tensor.h"

namespace graphopt {

// Writes each tensor to its .npy path, unless that is empty. If one cannot be written, no regular
// file is touched.
absl::Status WriteFetchFiles(std::span<const Tensor> tensors, std::span<const std::string> paths);

}  // namespace graphopt

#endif  // TOOLS_CLI_FETCH_FILES_H_
