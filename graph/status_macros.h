#ifndef GRAPH_STATUS_MACROS_H_
#define GRAPH_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define RETURN_IF_ERROR(expression)                                           \
  do {                                                                        \
    if (absl::Status returned_status = (expression); !returned_status.ok()) { \
      return returned_status;                                                 \
    }                                                                         \
  } while (false)

#define GRAPHOPT_PASTE_TOKENS(a, b) a##b
#define GRAPHOPT_PASTE(a, b) GRAPHOPT_PASTE_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define GRAPHOPT_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, ...) \
  GRAPHOPT_ASSIGN_OR_RETURN(GRAPHOPT_PASTE(result_of_line_, __LINE__), target, __VA_ARGS__)

namespace graphopt {

// An INVALID_ARGUMENT whose message is the concatenation of `parts`.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// `status` with "context: " before its message. OK stays OK.
inline absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace graphopt

#endif  // GRAPH_STATUS_MACROS_H_
