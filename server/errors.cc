#include "server/errors.h"

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "glog/logging.h"
#include "utf8_validity.h"

namespace graphopt {
namespace {

// Python's parser of messages is quadratic, and gRPC refuses a status over 16 KiB.
constexpr size_t kLongestMessage = 1000;
constexpr size_t kLongestNodeName = 500;

// A cause follows its context, so it is the middle that goes.
std::string Shortened(std::string_view message) {
  if (message.size() <= kLongestMessage) return std::string(message);
  return absl::StrCat(message.substr(0, kLongestMessage / 2), " ... ",
                      message.substr(message.size() - (kLongestMessage / 2)));
}

// The first name in the form of DescribeNode, or "".
std::string_view BlamedNode(std::string_view message) {
  constexpr std::string_view kOpening = "node \"";
  const size_t opening = message.find(kOpening);
  if (opening == std::string_view::npos) return "";
  const std::string_view rest = message.substr(opening + kOpening.size());
  const size_t end = rest.find('"');
  return end <= kLongestNodeName && rest.substr(end).starts_with("\" (") ? rest.substr(0, end) : "";
}

}  // namespace

std::string AsUtf8(std::string text) {
  for (size_t next = 0; next < text.size();) {
    next += utf8_range::SpanStructurallyValid(std::string_view(text).substr(next));
    if (next < text.size()) text[next++] = '?';
  }
  return text;
}

absl::Status ReportFailure(std::string_view method, const absl::Status& status) {
  std::string message = Shortened(status.message());
  LOG(WARNING) << method << ": " << absl::StatusCodeToString(status.code()) << ": "
               << absl::CHexEscape(message);
  if (const std::string_view node = BlamedNode(status.message()); !node.empty()) {
    absl::StrAppend(&message, " [[{{node ", node, "}}]]");
  }
  return {status.code(), AsUtf8(std::move(message))};
}

}  // namespace graphopt
