// Ops that write values as text, or read numbers from it.

#include <algorithm>
#include <limits>
#include <tuple>
#include <type_traits>

#include "absl/strings/charconv.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "kernels/containers/items.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/kernels.h"
#include "kernels/text/numbers.h"
#include "kernels/text/strings.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

// The printf format of one element of AsString, or of one part of a complex one.
absl::StatusOr<std::string> ElementFormat(const AttrMap& attrs, DType dtype) {
  constexpr int64_t kMaxDigits = 1 << 20;
  const int64_t width = attrs.Int("width");
  const int64_t precision = attrs.Int("precision");
  const bool scientific = attrs.Bool("scientific");
  const bool shortest = attrs.Bool("shortest");
  const std::string& fill = attrs.String("fill");
  const bool has_fraction = IsFloating(dtype) || IsComplex(dtype);
  if (!has_fraction && dtype != DType::kString && (scientific || shortest || precision >= 0)) {
    return Invalid("precision, scientific and shortest do not apply to ", dtype);
  }
  if (scientific && shortest) return Invalid("scientific and shortest exclude each other");
  if (fill.size() > 1 || !absl::StrContains(" +-0#", fill)) {
    return Invalid("fill must be empty, a space or one of +-0#, but is \"", fill, "\"");
  }
  if (std::max(width, precision) > kMaxDigits) {
    return Invalid("width and precision must be at most ", kMaxDigits);
  }
  std::string format = "%" + fill;
  if (width > 0) absl::StrAppend(&format, width);
  if (precision >= 0) absl::StrAppend(&format, ".", precision);
  if (has_fraction) return format + (shortest ? 'g' : scientific ? 'e' : 'f');
  return format + (dtype == DType::kString ? 's' : IsSignedInteger(dtype) ? 'd' : 'u');
}

template <typename T>
void PrintEach(const std::string& format, const Tensor& input, std::string* results) {
  const absl::UntypedFormatSpec spec(format);
  for (const T& element : input.flat<T>()) {
    if constexpr (std::is_same_v<T, bool>) {
      *results++ = element ? "true" : "false";
    } else if constexpr (std::is_same_v<T, std::string>) {
      // As in TensorFlow, a padded string ends at its first zero byte.
      std::ignore = absl::FormatUntyped(results++, spec, {absl::FormatArg(element.c_str())});
    } else {
      const auto value = static_cast<Computed<T>>(element);
      std::ignore = absl::FormatUntyped(results++, spec, {absl::FormatArg(value)});
    }
  }
}

template <typename Part>
void PrintEachComplex(const std::string& format, const Tensor& input, std::string* results) {
  const std::string pair = absl::StrCat("(", format, ",", format, ")");
  const absl::UntypedFormatSpec spec(pair);
  const Part* parts = input.data<Part>();
  for (int64_t left = input.size(); left > 0; --left, parts += 2) {
    std::ignore = absl::FormatUntyped(results++, spec,
                                      {absl::FormatArg(parts[0]), absl::FormatArg(parts[1])});
  }
}

absl::Status AsString(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& input = call.input(0);
  const DType dtype = input.dtype();
  ASSIGN_OR_RETURN(const std::string format, ElementFormat(attrs, dtype));
  if (dtype == DType::kString && attrs.Int("width") <= 0) {
    call.outputs[0] = input;
    return absl::OkStatus();
  }
  const double digits = std::max(attrs.Int("width"), attrs.Int("precision"));
  RETURN_IF_ERROR(CheckTextSize(digits * input.size() * (IsComplex(dtype) ? 2 : 1)));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, input.dims()));
  auto* const results = call.outputs[0].data<std::string>();
  if (dtype == DType::kString) {
    PrintEach<std::string>(format, input, results);
  } else if (dtype == DType::kComplex64) {
    PrintEachComplex<float>(format, input, results);
  } else if (dtype == DType::kComplex128) {
    PrintEachComplex<double>(format, input, results);
  } else if (!VisitReal(dtype, [&]<typename T>() { PrintEach<T>(format, input, results); })) {
    return NoKernelFor(dtype);
  }
  return absl::OkStatus();
}

// With the digits that every T keeps or, if they do not read back as `value`, with all.
template <typename T>
std::string FloatText(T value) {
  std::string text = absl::StrFormat("%.*g", std::numeric_limits<T>::digits10, value);
  T read = 0;
  absl::from_chars(text.data(), text.data() + text.size(), read);
  if (read == value) return text;
  return absl::StrFormat("%.*g", std::numeric_limits<T>::max_digits10, value);
}

std::string ElementText(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) {
    return absl::StrCat("\"", absl::Utf8SafeCEscape(tensor.data<std::string>()[index]), "\"");
  }
  if (tensor.dtype() == DType::kDouble) return FloatText(tensor.DoubleAt(index));
  if (IsFloating(tensor.dtype())) return FloatText(static_cast<float>(tensor.DoubleAt(index)));
  std::string text;
  VisitReal(tensor.dtype(), [&]<typename T>() {
    if constexpr (std::is_integral_v<T>) text = absl::StrCat(+tensor.data<T>()[index]);
  });
  return text;
}

// Writes a tensor in nested brackets, with a few slices from each end of each axis.
class TensorPrinter {
 public:
  TensorPrinter(const Tensor& tensor, int64_t summarize, std::string& text)
      : tensor_(tensor),
        shown_(summarize < 0 ? tensor.size() : std::min(summarize, tensor.size())),
        text_(text) {}

  // `slice` counts the slices of the axes before `axis`.
  absl::Status Print(int axis = 0, int64_t slice = 0) {
    RETURN_IF_ERROR(CheckTextSize(text_.size()));
    if (axis == tensor_.rank()) {
      text_ += shown_ > 0 ? ElementText(tensor_, slice) : "...";
      return absl::OkStatus();
    }
    const int64_t size = tensor_.dims()[axis];
    text_ += '[';
    for (int64_t i = 0; i < size; ++i) {
      const bool is_gap = i == shown_ && size > 2 * shown_;
      if (i > 0 || is_gap) Separate(axis);
      if (is_gap) {
        text_ += "...";
        i = size - shown_ - 1;
      } else {
        RETURN_IF_ERROR(Print(axis + 1, (slice * size) + i));
      }
    }
    text_ += ']';
    return absl::OkStatus();
  }

 private:
  void Separate(int axis) {
    const int inner_axes = tensor_.rank() - axis - 1;
    text_.append(inner_axes, '\n').append(inner_axes > 0 ? axis + 1 : 1, ' ');
  }

  const Tensor& tensor_;
  const int64_t shown_;
  std::string& text_;
};

absl::Status StringFormat(const AttrMap& attrs, const TensorCall& call) {
  const std::vector<std::string_view> literals =
      absl::StrSplit(attrs.String("template"), attrs.String("placeholder"));
  if (literals.size() != call.inputs.size() + 1) {
    return Invalid("the template has ", std::ssize(literals) - 1, " placeholders for ",
                   call.inputs.size(), " inputs");
  }
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, {}));
  std::string& text = *call.outputs[0].data<std::string>();
  text = literals[0];
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const DType dtype = call.input(i).dtype();
    if (!IsReal(dtype) && dtype != DType::kString) return NoKernelFor(dtype);
    RETURN_IF_ERROR(TensorPrinter(call.input(i), attrs.Int("summarize"), text).Print());
    text += literals[i + 1];
  }
  return absl::OkStatus();
}

absl::Status StringToNumber(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(attrs.Type("out_type"), call.input(0).dims()));
  int64_t index = 0;
  for (const std::string& text : StringsOf(call.input(0))) {
    RETURN_IF_ERROR(ParseNumber(text, call.outputs[0], index++));
  }
  return absl::OkStatus();
}

}  // namespace

void AddFormattingKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"AsString", WithAttrs<AsString>},
      {"StringFormat", WithAttrs<StringFormat>},
      {"StringToNumber", WithAttrs<StringToNumber>},
  });
}

}  // namespace graphopt
