#ifndef KERNELS_TEXT_QUOTA_H_
#define KERNELS_TEXT_QUOTA_H_

// A tensor's shape does not bound the text of its strings, and an op such as Tile or Gather can
// repeat a long one without end. So the text is counted as it is copied.

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace graphopt {

// Runs a kernel, and fails if it copies more text on this thread than limits::tensor_bytes.
absl::Status RunWithTextQuota(absl::FunctionRef<absl::Status()> run);

// What to copy: `text`, or nothing once the quota is spent.
std::string_view WithinQuota(const std::string& text);

}  // namespace graphopt

#endif  // KERNELS_TEXT_QUOTA_H_
