#include "graph/ops/signature_line.h"

#include <array>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace graphopt {
namespace {

using Halves = std::pair<std::string_view, std::string_view>;

Halves SplitOnce(std::string_view text, char separator) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

std::vector<std::string_view> Items(std::string_view text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

int64_t ParseInt(std::string_view text) {
  int64_t value = 0;
  CHECK(absl::SimpleAtoi(text, &value)) << text;
  return value;
}

float ParseFloat(std::string_view text) {
  float value = 0;
  CHECK(absl::SimpleAtof(text, &value)) << text;
  return value;
}

std::string ParseString(std::string_view text) {
  std::string value;
  CHECK(absl::CUnescape(text, &value)) << text;
  return value;
}

Shape ParseShape(std::string_view text) {
  if (text == "?") return {};
  Dims sizes;
  for (const std::string_view size : Items(text, 'x')) sizes.push_back(ParseInt(size));
  return Shape::Of(sizes);
}

Tensor ParseTensor(std::string_view text) {
  const std::array<std::string_view, 3> fields = absl::StrSplit(text, '/');
  const Dims dims = ParseShape(fields[1]).Sizes();
  Dims items;
  for (const std::string_view item : Items(fields[2], '+')) items.push_back(ParseInt(item));
  Tensor tensor;
  CHECK((VisitAmong<uint8_t, int32_t>(static_cast<DType>(ParseInt(fields[0])), [&]<typename T>() {
    tensor = Tensor::Of<T>(dims, {items.begin(), items.end()});
  }))) << text;
  return tensor;
}

AttrList ParseList(std::string_view kind, std::string_view text) {
  AttrList list;
  if (text.empty()) return list;
  for (const std::string_view item : absl::StrSplit(text, ',')) {
    if (kind == "list(int)") {
      list.ints.push_back(ParseInt(item));
    } else if (kind == "list(float)") {
      list.floats.push_back(ParseFloat(item));
    } else if (kind == "list(bool)") {
      list.bools.push_back(item == "1");
    } else if (kind == "list(shape)") {
      list.shapes.push_back(ParseShape(item));
    } else if (kind == "list(tensor)") {
      list.tensors.push_back(ParseTensor(item));
    } else if (kind == "list(type)") {
      list.types.push_back(static_cast<DType>(ParseInt(item)));
    } else {
      CHECK_EQ(kind, "list(string)");
      list.strings.push_back(ParseString(item));
    }
  }
  return list;
}

AttrValue ParseDefault(std::string_view kind, std::string_view text) {
  if (kind == "string") return ParseString(text);
  if (kind == "int") return ParseInt(text);
  if (kind == "float") return ParseFloat(text);
  if (kind == "bool") return text == "1";
  if (kind == "type") return static_cast<DType>(ParseInt(text));
  if (kind == "shape") return ParseShape(text);
  if (kind == "tensor") return ParseTensor(text);
  if (kind == "func") return FunctionRef{.name = std::string(text)};
  return ParseList(kind, text);
}

AttrDef ParseAttr(std::string_view text) {
  const auto [name, rest] = SplitOnce(text, ':');
  const auto [kind, value] = SplitOnce(rest, '=');
  AttrDef attr{.name = std::string(name), .kind = std::string(kind)};
  if (kind != rest) attr.default_value = ParseDefault(kind, value);
  return attr;
}

ArgDef ParseArg(std::string_view text) {
  auto [name, type] = SplitOnce(text, ':');
  ArgDef arg{.name = std::string(name), .is_ref = absl::ConsumePrefix(&type, "&")};
  if (absl::ConsumePrefix(&type, "*")) {
    arg.type_list_attr = type;
    return arg;
  }
  if (const auto [count, element] = SplitOnce(type, '*'); !element.empty()) {
    arg.number_attr = count;
    type = element;
  }
  if (int number = 0; absl::SimpleAtoi(type, &number)) {
    arg.type = static_cast<DType>(number);
  } else {
    arg.type_attr = type;
  }
  return arg;
}

}  // namespace

OpDef ParseSignatureLine(std::string_view line) {
  const std::array<std::string_view, 5> fields = absl::StrSplit(line, '\t');
  const auto& [name, flags, inputs, outputs, attrs] = fields;
  OpDef op{.name = std::string(name)};
  if (absl::StrContains(flags, 's')) op.traits = op.traits | Trait::kStateful;
  if (absl::StrContains(flags, 'c')) op.traits = op.traits | Trait::kCommutative;
  for (const std::string_view arg : Items(inputs, ' ')) op.inputs.push_back(ParseArg(arg));
  for (const std::string_view arg : Items(outputs, ' ')) op.outputs.push_back(ParseArg(arg));
  for (const std::string_view attr : Items(attrs, ' ')) op.attrs.push_back(ParseAttr(attr));
  return op;
}

}  // namespace graphopt
