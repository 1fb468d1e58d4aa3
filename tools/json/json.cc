#include "tools/json/json.h"

#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/struct.pb.h"
#include "utf8_validity.h"

namespace graphopt {
namespace {

std::string TextOf(const google::protobuf::Value& value) {
  std::string text;
  return google::protobuf::json::MessageToJsonString(value, &text).ok() ? text : "null";
}

}  // namespace

Json Json::Number(double value) {
  if (!std::isfinite(value)) return Null();
  google::protobuf::Value number;
  number.set_number_value(value);
  return Json(TextOf(number));
}

Json Json::String(std::string_view value) {
  google::protobuf::Value string;
  // JSON cannot hold other bytes than UTF-8.
  string.set_string_value(utf8_range::IsStructurallyValid(value) ? std::string(value)
                                                                 : absl::CHexEscape(value));
  return Json(TextOf(string));
}

Json Json::Array(const std::vector<Json>& items) {
  auto append = [](std::string* text, const Json& item) { *text += item.text_; };
  return Json(absl::StrCat("[", absl::StrJoin(items, ", ", append), "]"));
}

Json Json::Object(const Members& members) {
  auto append = [](std::string* text, const Members::value_type& member) {
    absl::StrAppend(text, String(member.first).text_, ": ", member.second.text_);
  };
  return Json(absl::StrCat("{", absl::StrJoin(members, ", ", append), "}"));
}

}  // namespace graphopt
