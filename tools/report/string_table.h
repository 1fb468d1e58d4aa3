#ifndef TOOLS_REPORT_STRING_TABLE_H_
#define TOOLS_REPORT_STRING_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tools/json/json.h"

namespace graphopt {

// Names, ops and types recur thousands of times, so the page holds each once.
class StringTable {
 public:
  // Its place in the table.
  Json Add(std::string_view text) {
    const auto [entry, is_new] = places_.try_emplace(text, std::ssize(strings_));
    if (is_new) strings_.push_back(Json::String(text));
    return Json::Integer(entry->second);
  }

  Json AddAll(const std::vector<std::string>& texts) {
    return Json::ArrayOf(texts, [&](const std::string& text) { return Add(text); });
  }

  Json ToJson() const { return Json::Array(strings_); }

 private:
  absl::flat_hash_map<std::string, int64_t> places_;
  std::vector<Json> strings_;
};

}  // namespace graphopt

#endif  // TOOLS_REPORT_STRING_TABLE_H_
