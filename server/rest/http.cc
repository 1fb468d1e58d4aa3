#include "server/rest/http.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "rapidjson/stringbuffer.h"
#include "rapidjson/writer.h"

namespace graphopt {
namespace {

int HttpCodeOf(absl::StatusCode code) {
  using enum absl::StatusCode;
  constexpr std::pair<absl::StatusCode, int> kCodes[] = {
      {kInvalidArgument, 400},  {kFailedPrecondition, 400}, {kOutOfRange, 400},
      {kPermissionDenied, 403}, {kNotFound, 404},           {kAlreadyExists, 409},
      {kAborted, 409},          {kResourceExhausted, 429},  {kCancelled, 499},
      {kUnimplemented, 501},    {kUnavailable, 503},        {kDeadlineExceeded, 504}};
  for (const auto& [known, http] : kCodes) {
    if (known == code) return http;
  }
  return 500;
}

}  // namespace

HttpResponse ErrorResponse(const absl::Status& status) {
  rapidjson::StringBuffer message;
  rapidjson::Writer(message).String(status.message().data(), status.message().size());
  return {HttpCodeOf(status.code()), absl::StrCat("{\"error\":", message.GetString(), "}\n")};
}

}  // namespace graphopt
