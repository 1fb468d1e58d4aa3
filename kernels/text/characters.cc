// Ops on the characters of each string: case, length, whitespace, substrings and Base64.

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "kernels/containers/items.h"
#include "kernels/cpu/rows.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/kernels.h"
#include "kernels/text/strings.h"
#include "kernels/unsupported.h"
#include "unicode/locid.h"
#include "unicode/unistr.h"

namespace graphopt {
namespace {

template <bool upper>
absl::Status ChangeCase(const AttrMap& attrs, const TensorCall& call) {
  const std::string& encoding = attrs.String("encoding");
  if (!encoding.empty() && encoding != "utf-8") {
    return Invalid(R"(encoding must be "" or "utf-8", but is ")", encoding, "\"");
  }
  return MapStrings(call, [&](const std::string& text, std::string& result) {
    if (encoding.empty()) {
      result = upper ? absl::AsciiStrToUpper(text) : absl::AsciiStrToLower(text);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(CheckFitsIcu(text.size()));
    // As in TensorFlow, the string ends at its first zero byte.
    icu::UnicodeString wide = icu::UnicodeString::fromUTF8(text.c_str());
    const icu::Locale& neutral = icu::Locale::getRoot();
    (upper ? wide.toUpper(neutral) : wide.toLower(neutral)).toUTF8String(result);
    return absl::OkStatus();
  });
}

absl::Status StringStrip(const TensorCall& call) {
  return MapStrings(call, [](const std::string& text, std::string& result) {
    result = absl::StripAsciiWhitespace(text);
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> CountsUtf8(const AttrMap& attrs) {
  const std::string& unit = attrs.String("unit");
  if (unit == "BYTE" || unit == "UTF8_CHAR") return unit != "BYTE";
  return Invalid("unit must be BYTE or UTF8_CHAR, but is \"", unit, "\"");
}

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

absl::Status StringLength(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const bool utf8, CountsUtf8(attrs));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kInt32, call.input(0).dims()));
  auto* length = call.outputs[0].data<int32_t>();
  for (const std::string& text : StringsOf(call.input(0))) {
    *length++ = utf8 ? std::ranges::count_if(text, StartsCharacter) : std::ssize(text);
  }
  return absl::OkStatus();
}

// A negative length takes the rest.
std::optional<std::string_view> ByteRange(std::string_view text, int64_t position, int64_t length) {
  if (position < 0) position += std::ssize(text);
  if (position < 0 || position > std::ssize(text)) return std::nullopt;
  return text.substr(position, length);
}

// Drops up to `count` characters from `text`, and returns their number.
int64_t DropCharacters(std::string_view& text, int64_t count) {
  int64_t dropped = 0;
  for (; dropped < count && !text.empty(); ++dropped) {
    text = {std::find_if(text.begin() + 1, text.end(), StartsCharacter), text.end()};
  }
  return dropped;
}

// A negative length takes nothing, and may not go with a negative position.
std::optional<std::string_view> CharacterRange(std::string_view text, int64_t position,
                                               int64_t length) {
  if (position < 0) {
    std::string_view all = text;
    position += DropCharacters(all, std::ssize(text));
    if (position < 0 || length < 0) return std::nullopt;
  }
  if (DropCharacters(text, position) < position) return std::nullopt;
  std::string_view rest = text;
  DropCharacters(rest, length);
  return text.substr(0, text.size() - rest.size());
}

// The element of a tensor of `dims` that is broadcast to element `index` of one of `full`.
int64_t BroadcastSource(const Dims& dims, const Dims& full, int64_t index) {
  if (dims == full) return index;
  int64_t source = 0;
  int64_t stride = 1;
  for (auto size = dims.rbegin(), whole = full.rbegin(); size != dims.rend(); ++size, ++whole) {
    source += index % *whole % *size * stride;
    stride *= *size;
    index /= *whole;
  }
  return source;
}

absl::Status Substr(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const bool utf8, CountsUtf8(attrs));
  const Tensor& input = call.input(0);
  const Tensor& positions = call.input(1);
  const Tensor& lengths = call.input(2);
  if (!IsIndex(positions.dtype())) return NoKernelFor(positions.dtype());
  if (positions.dims() != lengths.dims()) {
    return Invalid("pos and len must have one shape, but are ", positions, " and ", lengths);
  }
  const std::optional<Shape> shape = Broadcast(Shape::Of(input.dims()), Shape::Of(lengths.dims()));
  if (!shape) return Invalid("input, ", input, ", and pos, ", positions, ", do not broadcast");
  const Dims dims = shape->Sizes();
  RETURN_IF_ERROR(CheckedByteSize(DType::kString, dims).status());
  std::vector<std::string_view> parts(ElementCount(dims));
  double bytes = 0;
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    const std::string& text = input.data<std::string>()[BroadcastSource(input.dims(), dims, i)];
    const int64_t range = BroadcastSource(positions.dims(), dims, i);
    const int64_t position = IndexAt(positions.dtype(), positions.raw(), range);
    const int64_t length = IndexAt(lengths.dtype(), lengths.raw(), range);
    const auto part = (utf8 ? CharacterRange : ByteRange)(text, position, length);
    if (!part) return Invalid("pos ", position, " and len ", length, " do not fit string ", i);
    parts[i] = *part;
    bytes += part->size();
  }
  RETURN_IF_ERROR(CheckTextSize(bytes));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, dims));
  std::ranges::copy(parts, call.outputs[0].data<std::string>());
  return absl::OkStatus();
}

absl::Status EncodeBase64(const AttrMap& attrs, const TensorCall& call) {
  RETURN_IF_ERROR(CheckTextSize(TextSize(StringsOf(call.input(0))) * 4 / 3));
  return MapStrings(call, [pad = attrs.Bool("pad")](const std::string& text, std::string& result) {
    result = absl::WebSafeBase64Escape(text);
    if (pad) result.resize((result.size() + 3) / 4 * 4, '=');
    return absl::OkStatus();
  });
}

absl::Status DecodeBase64(const TensorCall& call) {
  // Abseil would skip whitespace, and take dots for padding.
  auto is_stray = [](char c) { return absl::ascii_isspace(c) || c == '.' || c == '\0'; };
  return MapStrings(call, [&](const std::string& text, std::string& result) {
    if (std::ranges::none_of(text, is_stray) && absl::WebSafeBase64Unescape(text, &result)) {
      return absl::OkStatus();
    }
    return Invalid("a string is not web-safe Base64, which has - and _ in the place of + and /");
  });
}

}  // namespace

void AddCharacterKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"StringLower", WithAttrs<ChangeCase<false>>},
      {"StringUpper", WithAttrs<ChangeCase<true>>},
      {"StringStrip", Plain<StringStrip>},
      {"StringLength", WithAttrs<StringLength>},
      {"Substr", WithAttrs<Substr>},
      {"EncodeBase64", WithAttrs<EncodeBase64>},
      {"DecodeBase64", Plain<DecodeBase64>},
  });
}

}  // namespace graphopt
