#include "kernels/text_quota.h"

#include <optional>
#include <utility>

#include "graph/limits.h"

namespace graphopt {
namespace {

constinit thread_local std::optional<int64_t> bytes_left;  // Empty where there is no quota.

}  // namespace

absl::Status RunWithTextQuota(absl::FunctionRef<absl::Status()> run) {
  const std::optional<int64_t> outer = std::exchange(bytes_left, limits::tensor_bytes.value);
  absl::Status status = run();
  if (std::exchange(bytes_left, outer) >= 0) return status;
  return limits::tensor_bytes.Refuse("the text of the result");
}

std::string_view WithinQuota(const std::string& text) {
  if (!bytes_left) return text;
  if (*bytes_left >= 0) *bytes_left -= std::ssize(text);
  return *bytes_left >= 0 ? text : std::string_view();
}

}  // namespace graphopt
