#include "graph/io/literal.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

using Form = Literal::Form;

std::string Excerpt(std::string_view text) {
  constexpr size_t kLongest = 30;
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, kLongest)),
                      text.size() > kLongest ? "...\"" : "\"");
}

absl::Status NotA(std::string_view wanted, const Literal& value) {
  switch (value.form) {
    case Form::kWord:
      return Invalid("expected ", wanted, ", but found ", Excerpt(value.text));
    case Form::kQuoted:
      return Invalid("expected ", wanted, ", but found the string ", Excerpt(value.text));
    case Form::kList:
      return Invalid("expected ", wanted, ", but found a list");
    case Form::kPair:
      return Invalid("expected ", wanted, ", but found a pair");
    default:
      return Invalid("expected ", wanted, ", but found a tensor");
  }
}

// Each ParseElement returns whether `value` is one of that type, and within its range.
template <typename T>
  requires std::is_arithmetic_v<T>
bool ParseElement(const Literal& value, T& element) {
  const std::string_view digits = absl::StripPrefix(value.text, "+");
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), element);
  return value.form == Form::kWord && error == std::errc() && end == digits.end();
}

template <typename T>
  requires std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>
bool ParseElement(const Literal& value, T& element) {
  float wide = 0;
  if (!ParseElement(value, wide)) return false;
  element = T(wide);
  return std::isinf(wide) == std::isinf(static_cast<float>(element));
}

bool ParseElement(const Literal& value, bool& element) {
  element = value.text == "true";
  return value.form == Form::kWord && (element || value.text == "false");
}

template <typename Part>
bool ParseComplex(const Literal& value, Part* parts) {
  return value.form == Form::kPair && value.items.size() == 2 &&
         ParseElement(value.items[0], parts[0]) && ParseElement(value.items[1], parts[1]);
}

absl::Status SetElement(const Tensor& tensor, int64_t index, const Literal& value) {
  bool parsed = false;
  if (tensor.dtype() == DType::kString) {
    if (value.form != Form::kQuoted) return NotA("a string in double quotes", value);
    tensor.data<std::string>()[index] = value.text;
    return absl::OkStatus();
  }
  if (tensor.dtype() == DType::kComplex64) {
    parsed = ParseComplex(value, tensor.data<float>() + (2 * index));
  } else if (tensor.dtype() == DType::kComplex128) {
    parsed = ParseComplex(value, tensor.data<double>() + (2 * index));
  }
  VisitReal(tensor.dtype(),
            [&]<typename T>() { parsed = ParseElement(value, tensor.data<T>()[index]); });
  return parsed ? absl::OkStatus() : NotA(absl::StrCat("a value of ", tensor.dtype()), value);
}

void FillWithFirst(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) {
    std::ranges::fill(tensor.flat<std::string>().subspan(1), *tensor.data<std::string>());
    return;
  }
  const size_t width = SizeOf(tensor.dtype());
  char* const bytes = tensor.data<char>();
  for (size_t done = width, size = tensor.byte_size(); done < size; done *= 2) {
    std::copy_n(bytes, std::min(done, size - done), bytes + done);
  }
}

// The elements of nested lists in row-major order, and the sizes of the lists.
struct Elements {
  std::vector<const Literal*> values;
  Dims dims;
};

absl::StatusOr<Elements> Flatten(const Literal& value) {
  Elements level{.values = {&value}};
  while (!level.values.empty() && level.values[0]->form == Form::kList) {
    const size_t size = level.values[0]->items.size();
    std::vector<const Literal*> inner;
    for (const Literal* list : level.values) {
      if (list->form != Form::kList || list->items.size() != size) {
        return Invalid("the nested lists differ in length");
      }
      for (const Literal& item : list->items) inner.push_back(&item);
    }
    level.dims.push_back(static_cast<int64_t>(size));
    level.values = std::move(inner);
  }
  return level;
}

// The attr kind that a single value looks like.
std::string_view KindByLook(const Literal& value) {
  bool flag = false;
  int64_t integer = 0;
  double real = 0;
  if (value.form == Form::kTensor) return "tensor";
  if (value.form == Form::kList) return "shape";
  if (ParseElement(value, flag)) return "bool";
  if (ParseElement(value, integer)) return "int";
  if (ParseElement(value, real)) return "float";
  return value.form == Form::kWord && DTypeNamed(value.text) ? "type" : "string";
}

// That of the first value, except that one float among integers makes them all floats.
std::string_view KindByLook(std::span<const Literal* const> values) {
  const bool has_float = std::ranges::any_of(
      values, [](const Literal* value) { return KindByLook(*value) == "float"; });
  return has_float || values.empty() ? "float" : KindByLook(*values[0]);
}

DType DTypeByLook(std::span<const Literal* const> values) {
  if (!values.empty() && values[0]->form == Form::kPair) return DType::kComplex64;
  if (!values.empty() && values[0]->form == Form::kQuoted) return DType::kString;
  const std::string_view kind = KindByLook(values);
  if (kind == "bool") return DType::kBool;
  return kind == "int" ? DType::kInt32 : DType::kFloat;
}

template <typename T>
absl::StatusOr<AttrValue> NumberAttr(const Literal& value, std::string_view wanted) {
  T number{};
  if (!ParseElement(value, number)) return NotA(wanted, value);
  return AttrValue(number);
}

absl::StatusOr<AttrValue> SingleAttr(const Literal& value, std::string_view kind) {
  if (kind == "int") return NumberAttr<int64_t>(value, "an integer");
  if (kind == "float") return NumberAttr<float>(value, "a number");
  if (kind == "bool") return NumberAttr<bool>(value, "true or false");
  if (kind == "shape") return ToShape(value);
  if (kind == "tensor") {
    if (value.form != Form::kTensor) return NotA("a tensor such as f32[2] [1, 2]", value);
    ASSIGN_OR_RETURN(const Shape shape, ToShape(value.items[0]));
    return ToTensor(value.items[1], DTypeNamed(value.text), shape);
  }
  if (value.form != Form::kWord && value.form != Form::kQuoted) {
    return NotA(absl::StrCat("a ", kind), value);
  }
  if (kind == "type") return ToDType(value.text);
  if (kind == "func") return AttrValue(FunctionRef{value.text});
  return AttrValue(value.text);
}

template <typename T>
void AppendIfHeld(const AttrValue& item, std::vector<T>& items) {
  if (const T* held = item.As<T>()) items.push_back(*held);
}

absl::StatusOr<AttrValue> ListAttr(const Literal& value, std::string_view item_kind) {
  if (value.form != Form::kList) return NotA("a list", value);
  AttrList list;
  for (const Literal& literal : value.items) {
    ASSIGN_OR_RETURN(const AttrValue item, SingleAttr(literal, item_kind));
    std::apply([&](auto&... members) { (AppendIfHeld(item, members), ...); },
               std::tie(list.strings, list.ints, list.floats, list.bools, list.types, list.shapes,
                        list.tensors, list.functions));
  }
  return AttrValue(std::move(list));
}

}  // namespace

bool Scanner::AtEnd() {
  rest_ = absl::StripLeadingAsciiWhitespace(rest_);
  while (rest_.starts_with('#')) {
    rest_ =
        absl::StripLeadingAsciiWhitespace(rest_.substr(std::min(rest_.find('\n'), rest_.size())));
  }
  return rest_.empty();
}

bool Scanner::Sees(char symbol) { return !AtEnd() && rest_[0] == symbol; }

bool Scanner::Consume(char symbol) {
  if (!Sees(symbol)) return false;
  rest_.remove_prefix(1);
  return true;
}

absl::Status Scanner::Expect(char symbol) {
  return Consume(symbol) ? absl::OkStatus() : Unexpected(Excerpt({&symbol, 1}));
}

absl::Status Scanner::Unexpected(std::string_view wanted) {
  return Invalid("expected ", wanted, ", but found ", AtEnd() ? "the end" : Excerpt(rest_));
}

std::string_view Scanner::Word() {
  if (AtEnd()) return "";
  const auto* end = std::ranges::find_if_not(rest_, [](char letter) {
    return absl::ascii_isalnum(letter) ||
           std::string_view("_./>+-?*").find(letter) != std::string_view::npos;
  });
  const std::string_view word(rest_.begin(), end);
  rest_.remove_prefix(word.size());
  return word;
}

std::string_view Scanner::Run() {
  if (AtEnd()) return "";
  const std::string_view run = rest_.substr(0, rest_.find_first_of(" \t\r\n#"));
  rest_.remove_prefix(run.size());
  return run;
}

absl::StatusOr<Literal> Scanner::Quoted() {
  size_t end = 0;
  while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
  if (end >= rest_.size()) return Invalid("a string has no closing quote");
  Literal literal{.form = Form::kQuoted};
  std::string error;
  if (!absl::CUnescape(rest_.substr(0, end), &literal.text, &error)) return Invalid(error);
  rest_.remove_prefix(end + 1);
  return literal;
}

absl::StatusOr<Literal> Scanner::Items(Form form, char closer, int depth) {
  Literal literal{.form = form};
  while (!Consume(closer)) {
    ASSIGN_OR_RETURN(literal.items.emplace_back(), NestedValue(depth + 1));
    if (!Consume(',') && !Sees(closer)) {
      return Unexpected(absl::StrCat("\",\" or ", Excerpt({&closer, 1})));
    }
  }
  return literal;
}

absl::StatusOr<Literal> Scanner::NestedValue(int depth) {
  constexpr int kMaxDepth = kMaxRank + 4;
  if (depth > kMaxDepth) return Invalid("lists are nested over ", kMaxRank, " deep");
  if (Consume('"')) return Quoted();
  if (Consume('[')) return Items(Form::kList, ']', depth);
  if (Consume('(')) return Items(Form::kPair, ')', depth);
  Literal literal{.text = std::string(Word())};
  if (literal.text.empty()) return Unexpected("a value");
  if (Sees('[')) {
    RETURN_IF_ERROR(ToDType(literal.text).status());
    literal.form = Form::kTensor;
    ASSIGN_OR_RETURN(literal.items.emplace_back(), NestedValue(depth + 1));
    ASSIGN_OR_RETURN(literal.items.emplace_back(), NestedValue(depth + 1));
  }
  return literal;
}

absl::StatusOr<DType> ToDType(std::string_view word) {
  if (const std::optional<DType> dtype = DTypeNamed(word)) return *dtype;
  return Invalid(Excerpt(word), " is no dtype; use one such as f32, f64, i32, i64, bool or string");
}

absl::StatusOr<Shape> ToShape(const Literal& sizes) {
  if (sizes.form != Form::kList) return NotA("sizes such as [2,?]", sizes);
  if (sizes.items.size() == 1 && sizes.items[0].text == "*") return Shape();
  DimVector dims;
  for (const Literal& item : sizes.items) {
    int64_t size = 0;
    if (item.text == "?") {
      dims.emplace_back();
    } else if (ParseElement(item, size) && size >= 0) {
      dims.emplace_back(size);
    } else {
      return NotA("a size or \"?\"", item);
    }
  }
  return Shape(std::move(dims));
}

absl::StatusOr<Tensor> ToTensor(const Literal& values, std::optional<DType> dtype,
                                const std::optional<Shape>& shape) {
  if (shape && !shape->fully_known()) return Invalid("a tensor needs known sizes, not ", *shape);
  ASSIGN_OR_RETURN(const Elements given, Flatten(values));
  const Dims dims = shape ? shape->Sizes() : given.dims;
  if (!dtype) dtype = DTypeByLook(given.values);
  RETURN_IF_ERROR(CheckedByteSize(*dtype, dims).status());
  const bool fills = given.dims.empty();
  const bool flat = given.dims.size() == 1 && given.dims[0] == ElementCount(dims);
  if (!fills && !flat && given.dims != dims) {
    return Invalid(Describe(*dtype, dims), " cannot take values of shape ", Shape::Of(given.dims));
  }
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(*dtype, dims));
  if (tensor.size() == 0) return tensor;
  for (size_t i = 0; i < given.values.size(); ++i) {
    RETURN_IF_ERROR(SetElement(tensor, static_cast<int64_t>(i), *given.values[i]));
  }
  if (fills) FillWithFirst(tensor);
  return tensor;
}

absl::StatusOr<AttrValue> ToAttr(const Literal& value, std::string_view kind) {
  if (absl::ConsumePrefix(&kind, "list(")) return ListAttr(value, absl::StripSuffix(kind, ")"));
  if (!kind.empty()) return SingleAttr(value, kind);
  if (value.form != Form::kList) return SingleAttr(value, KindByLook(value));
  std::vector<const Literal*> items;
  items.reserve(value.items.size());
  for (const Literal& item : value.items) {
    if (item.form == Form::kWord && (item.text == "?" || item.text == "*")) return ToShape(value);
    items.push_back(&item);
  }
  return ListAttr(value, KindByLook(items));
}

}  // namespace graphopt
