#include "tools/report/attr_text.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "graph/io/notation.h"

namespace graphopt {
namespace {

constexpr size_t kMaxLength = 200;
constexpr size_t kMaxItems = 8;

template <typename T>
void AppendItems(const std::vector<T>& items, std::string& text) {
  for (size_t i = 0; i < std::min(items.size(), kMaxItems); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ", SummarizeAttr(AttrValue(items[i])));
  }
  if (items.size() > kMaxItems) absl::StrAppend(&text, " and ", items.size() - kMaxItems, " more");
}

std::string TextOfList(const AttrList& list) {
  std::string text = "[";
  AppendItems(list.strings, text);
  AppendItems(list.ints, text);
  AppendItems(list.floats, text);
  AppendItems(list.bools, text);
  AppendItems(list.types, text);
  AppendItems(list.shapes, text);
  AppendItems(list.tensors, text);
  AppendItems(list.functions, text);
  return text + "]";
}

std::string TextOf(const AttrValue& value) {
  if (const auto* text = value.As<std::string>()) {
    return absl::StrCat("\"", absl::CHexEscape(text->substr(0, kMaxLength)), "\"");
  }
  if (const auto* number = value.As<int64_t>()) return absl::StrCat(*number);
  if (const auto* number = value.As<float>()) return absl::StrCat(*number);
  if (const auto* flag = value.As<bool>()) return *flag ? "true" : "false";
  if (const auto* dtype = value.As<DType>()) return absl::StrCat(*dtype);
  if (const auto* shape = value.As<Shape>()) return shape->ToString();
  if (const auto* tensor = value.As<Tensor>()) return SummarizeTensor(*tensor, kMaxItems);
  if (const auto* function = value.As<FunctionRef>()) return function->name;
  if (const auto* list = value.As<AttrList>()) return TextOfList(*list);
  return "(not shown)";
}

}  // namespace

std::string SummarizeAttr(const AttrValue& value) {
  std::string text = TextOf(value);
  if (text.size() > kMaxLength) text.replace(kMaxLength, std::string::npos, "...");
  return text;
}

}  // namespace graphopt
