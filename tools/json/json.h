#ifndef TOOLS_JSON_JSON_H_
#define TOOLS_JSON_JSON_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace graphopt {

// The text of a JSON value, on one line. Protobuf's library writes the strings and numbers. Unlike
// its Struct, an object here keeps its keys in order, so that equal values give equal bytes.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  static Json Null() { return Json("null"); }
  static Json Bool(bool value) { return Json(value ? "true" : "false"); }
  static Json Integer(int64_t value) { return Json(std::to_string(value)); }
  static Json Number(double value);  // Null unless it is finite.
  static Json String(std::string_view value);
  static Json Array(const std::vector<Json>& items);
  static Json Object(const Members& members);
  template <typename Range, typename ToJson>
  static Json ArrayOf(const Range& range, ToJson to_json) {
    std::vector<Json> items;
    items.reserve(range.size());
    for (const auto& item : range) items.push_back(to_json(item));
    return Array(items);
  }

  const std::string& text() const { return text_; }

 private:
  explicit Json(std::string text) : text_(std::move(text)) {}

  std::string text_;
};

}  // namespace graphopt

#endif  // TOOLS_JSON_JSON_H_
