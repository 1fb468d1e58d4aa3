// Ops between encoded strings and code points.

#include <algorithm>
#include <memory>

#include "kernels/containers/items.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/kernels.h"
#include "kernels/text/strings.h"
#include "unicode/uchar.h"
#include "unicode/ucnv.h"
#include "unicode/unistr.h"
#include "unicode/uscript.h"

namespace graphopt {
namespace {

// What becomes of malformed input.
struct ErrorPolicy {
  static absl::StatusOr<ErrorPolicy> Of(const AttrMap& attrs) {
    const std::string& errors = attrs.String("errors");
    const int64_t replacement = attrs.Int("replacement_char");
    if (errors != "strict" && errors != "replace" && errors != "ignore") {
      return Invalid("errors must be strict, replace or ignore, but is \"", errors, "\"");
    }
    if (replacement < 0 || replacement > UCHAR_MAX_VALUE) {
      return Invalid("replacement_char ", replacement, " is no code point");
    }
    return ErrorPolicy{errors == "strict", errors == "ignore", static_cast<UChar32>(replacement)};
  }

  bool fails, skips;
  UChar32 replacement;
};

class Decoder {
 public:
  // Takes a code point and the offset of its first byte.
  using Sink = absl::FunctionRef<void(UChar32, int64_t)>;

  static absl::StatusOr<Decoder> For(const AttrMap& attrs) {
    Decoder decoder;
    ASSIGN_OR_RETURN(decoder.policy_, ErrorPolicy::Of(attrs));
    decoder.replaces_controls_ = attrs.Bool("replace_control_characters");
    // Only UnicodeTranscode counts a replaced control character as an error.
    decoder.controls_are_errors_ = attrs.Find("output_encoding") != nullptr;
    const std::string& encoding = attrs.String("input_encoding");
    UErrorCode error = U_ZERO_ERROR;
    // ICU would look for a file by any name that it does not know.
    if (ucnv_countAliases(encoding.c_str(), &error) > 0) {
      decoder.converter_.reset(ucnv_open(encoding.c_str(), &error), ucnv_close);
    }
    if (decoder.converter_ == nullptr) return Invalid("unknown input_encoding \"", encoding, "\"");
    ucnv_setToUCallBack(decoder.converter_.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr,
                        nullptr, &error);
    return decoder;
  }

  absl::Status Decode(const std::string& text, Sink emit) const {
    RETURN_IF_ERROR(CheckFitsIcu(text.size()));
    ucnv_resetToUnicode(converter_.get());
    const char* const end = text.data() + text.size();
    for (const char* next = text.data();;) {
      const int64_t offset = next - text.data();
      UErrorCode error = U_ZERO_ERROR;
      const UChar32 character = ucnv_getNextUChar(converter_.get(), &next, end, &error);
      if (error == U_INDEX_OUTOFBOUNDS_ERROR) return absl::OkStatus();
      const bool is_malformed = U_FAILURE(error);
      if (is_malformed && !IsAboutInput(error)) return absl::InternalError(u_errorName(error));
      if (!is_malformed && !(replaces_controls_ && character < ' ')) {
        emit(character, offset);
      } else if (policy_.fails && (is_malformed || controls_are_errors_)) {
        return Invalid("a string has an invalid character at byte ", offset);
      } else if (!policy_.skips) {
        emit(policy_.replacement, offset);
      }
    }
  }

 private:
  // After these the converter has moved past the bad bytes, and can go on.
  static bool IsAboutInput(UErrorCode error) {
    return error == U_INVALID_CHAR_FOUND || error == U_TRUNCATED_CHAR_FOUND ||
           error == U_ILLEGAL_CHAR_FOUND || error == U_ILLEGAL_ESCAPE_SEQUENCE ||
           error == U_UNSUPPORTED_ESCAPE_SEQUENCE;
  }

  std::shared_ptr<UConverter> converter_;
  ErrorPolicy policy_{};
  bool replaces_controls_ = false;
  bool controls_are_errors_ = false;
};

// The bytes of a code unit of `output_encoding`.
absl::StatusOr<int> OutputUnit(const AttrMap& attrs) {
  const std::string& encoding = attrs.String("output_encoding");
  if (encoding == "UTF-8") return 1;
  if (encoding == "UTF-16-BE") return 2;
  if (encoding == "UTF-32-BE") return 4;
  return Invalid("output_encoding must be UTF-8, UTF-16-BE or UTF-32-BE, but is \"", encoding,
                 "\"");
}

std::string Encode(const icu::UnicodeString& text, int unit_bytes) {
  std::string bytes;
  if (unit_bytes == 1) return text.toUTF8String(bytes);
  for (int32_t i = 0; i < text.length();) {
    const UChar32 unit = unit_bytes == 2 ? text.charAt(i) : text.char32At(i);
    for (int byte = unit_bytes - 1; byte >= 0; --byte)
      bytes += static_cast<char>(unit >> (8 * byte));
    i += U16_LENGTH(unit);
  }
  return bytes;
}

absl::Status DecodeRows(const Decoder& decoder, DType splits_dtype, const TensorCall& call) {
  const std::span<const std::string> rows = StringsOf(call.input(0));
  const bool with_offsets = call.outputs.size() > 2;
  RETURN_IF_ERROR(CheckTextSize(TextSize(rows) * (with_offsets ? 8 : 4)));
  std::vector<int64_t> splits = {0};
  std::vector<int64_t> offsets;
  std::vector<int32_t> characters;
  for (const std::string& text : rows) {
    RETURN_IF_ERROR(decoder.Decode(text, [&](UChar32 character, int64_t offset) {
      characters.push_back(character);
      if (with_offsets) offsets.push_back(offset);
    }));
    splits.push_back(std::ssize(characters));
  }
  ASSIGN_OR_RETURN(call.outputs[0], IndexVector(splits_dtype, splits));
  ASSIGN_OR_RETURN(call.outputs[1], Tensor::Allocate(DType::kInt32, {std::ssize(characters)}));
  std::ranges::copy(characters, call.outputs[1].data<int32_t>());
  if (with_offsets) {
    ASSIGN_OR_RETURN(call.outputs[2], IndexVector(DType::kInt64, offsets));
  }
  return absl::OkStatus();
}

absl::StatusOr<TensorKernel> DecodeKernel(const TensorKernelSetup& setup) {
  ASSIGN_OR_RETURN(const Decoder decoder, Decoder::For(setup.attrs));
  return [decoder, dtype = setup.attrs.Type("Tsplits")](const TensorCall& call) {
    return DecodeRows(decoder, dtype, call);
  };
}

absl::StatusOr<TensorKernel> TranscodeKernel(const TensorKernelSetup& setup) {
  ASSIGN_OR_RETURN(const Decoder decoder, Decoder::For(setup.attrs));
  ASSIGN_OR_RETURN(const int unit_bytes, OutputUnit(setup.attrs));
  return [decoder, unit_bytes](const TensorCall& call) {
    return MapStrings(call, [&](const std::string& text, std::string& result) {
      icu::UnicodeString wide;
      RETURN_IF_ERROR(
          decoder.Decode(text, [&](UChar32 character, int64_t) { wide.append(character); }));
      result = Encode(wide, unit_bytes);
      return absl::OkStatus();
    });
  };
}

absl::Status UnicodeEncode(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const ErrorPolicy policy, ErrorPolicy::Of(attrs));
  ASSIGN_OR_RETURN(const int unit_bytes, OutputUnit(attrs));
  RETURN_IF_ERROR(CheckRank(call.input(0), 1, "input_values"));
  RETURN_IF_ERROR(CheckRank(call.input(1), 1, "input_splits"));
  const std::span<const int32_t> characters = call.input(0).flat<int32_t>();
  ASSIGN_OR_RETURN(const Dims splits, RowSplits(call.input(1), std::ssize(characters)));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, {std::ssize(splits) - 1}));
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    RETURN_IF_ERROR(CheckFitsIcu(splits[row + 1] - splits[row]));
    icu::UnicodeString wide;
    for (const UChar32 character : characters.first(splits[row + 1]).subspan(splits[row])) {
      const bool is_valid = U_IS_UNICODE_CHAR(character);
      if (!is_valid && policy.fails) return Invalid(character, " is no Unicode character");
      // As in TensorFlow, "ignore" keeps surrogates and noncharacters. `append` drops the rest.
      wide.append(is_valid || policy.skips ? character : policy.replacement);
    }
    call.outputs[0].data<std::string>()[row] = Encode(wide, unit_bytes);
  }
  return absl::OkStatus();
}

absl::Status UnicodeScript(const TensorCall& call) {
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kInt32, call.input(0).dims()));
  auto* script = call.outputs[0].data<int32_t>();
  for (const UChar32 character : call.input(0).flat<int32_t>()) {
    UErrorCode ignored = U_ZERO_ERROR;  // What is no code point gets -1.
    *script++ = uscript_getScript(character, &ignored);
  }
  return absl::OkStatus();
}

}  // namespace

void AddUnicodeKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"UnicodeDecode", DecodeKernel},
      {"UnicodeDecodeWithOffsets", DecodeKernel},
      {"UnicodeTranscode", TranscodeKernel},
      {"UnicodeEncode", WithAttrs<UnicodeEncode>},
      {"UnicodeScript", Plain<UnicodeScript>},
  });
}

}  // namespace graphopt
