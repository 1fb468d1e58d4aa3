#ifndef SERVER_ERRORS_H_
#define SERVER_ERRORS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace graphopt {

// With "?" for each byte that is no part of a character.
std::string AsUtf8(std::string text);

// Logs a call's failure, and returns it in the form that clients can take: valid UTF-8 of about
// 1,000 bytes at most. If it names a node, `[[{{node NAME}}]]` follows, from which TensorFlow's
// client finds the Python line that made the node.
absl::Status ReportFailure(std::string_view method, const absl::Status& status);

}  // namespace graphopt

#endif  // SERVER_ERRORS_H_
