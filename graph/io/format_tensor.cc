#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "graph/io/notation.h"

namespace graphopt {
namespace {

constexpr size_t kLongestNumber = 32;

template <typename T>
  requires std::is_arithmetic_v<T>
std::string Format(T value) {
  // The sign of a NaN depends on the processor and means nothing.
  if (std::isnan(value)) return "nan";
  char digits[kLongestNumber];
  return {digits, std::to_chars(digits, std::end(digits), value).ptr};
}

std::string Format(bool value) { return value ? "true" : "false"; }

// A float has more digits than it takes to tell 16-bit values apart.
template <typename T>
  requires std::is_class_v<T>
std::string Format(T value) {
  const auto wide = static_cast<float>(value);
  for (int precision = 1; precision < std::numeric_limits<float>::digits10; ++precision) {
    char digits[kLongestNumber];
    const char* end =
        std::to_chars(digits, std::end(digits), wide, std::chars_format::general, precision).ptr;
    float rounded = 0;
    std::from_chars(digits, end, rounded);
    if (T(rounded).bits == value.bits) return Format(rounded);
  }
  return Format(wide);
}

template <typename Part>
std::string FormatComplex(const Tensor& tensor, int64_t index) {
  const Part* parts = tensor.data<Part>() + (2 * index);
  return absl::StrCat("(", Format(parts[0]), ", ", Format(parts[1]), ")");
}

// "min 0, max 9, 2 NaN".
std::string FormatRange(const Tensor& tensor) {
  int64_t least = -1;
  int64_t greatest = -1;
  double low = 0;
  double high = 0;
  int64_t nans = 0;
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    const double value = tensor.DoubleAt(i);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    if (least < 0 || value < low) std::tie(least, low) = std::pair(i, value);
    if (greatest < 0 || value > high) std::tie(greatest, high) = std::pair(i, value);
  }
  if (least < 0) return "all NaN";
  return absl::StrCat("min ", FormatElement(tensor, least), ", max ",
                      FormatElement(tensor, greatest),
                      nans > 0 ? absl::StrCat(", ", nans, " NaN") : "");
}

}  // namespace

std::string FormatElement(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) {
    return absl::StrCat("\"", absl::CEscape(tensor.data<std::string>()[index]), "\"");
  }
  if (tensor.dtype() == DType::kComplex64) return FormatComplex<float>(tensor, index);
  if (tensor.dtype() == DType::kComplex128) return FormatComplex<double>(tensor, index);
  std::string text;
  VisitReal(tensor.dtype(), [&]<typename T>() { text = Format(tensor.data<T>()[index]); });
  return text;
}

std::string FormatTensor(const Tensor& tensor) {
  std::string text = absl::StrCat(tensor, " ");
  if (tensor.size() == 0) return text + "[]";
  const Dims strides = DenseStrides(tensor.dims());
  text.append(tensor.rank(), '[');
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    if (i > 0) {
      const auto lists = std::count_if(strides.begin(), strides.end() - 1,
                                       [&](int64_t stride) { return i % stride == 0; });
      text.append(lists, ']').append(", ").append(lists, '[');
    }
    text += FormatElement(tensor, i);
  }
  return text.append(tensor.rank(), ']');
}

std::string SummarizeTensor(const Tensor& tensor, int64_t max_elements) {
  constexpr int64_t kAtEachEnd = 3;
  if (tensor.size() <= std::max(max_elements, 2 * kAtEachEnd)) return FormatTensor(tensor);
  std::string text = absl::StrCat(tensor, " [");
  for (int64_t i = 0; i < kAtEachEnd; ++i) absl::StrAppend(&text, FormatElement(tensor, i), ", ");
  text += "...";
  for (int64_t i = tensor.size() - kAtEachEnd; i < tensor.size(); ++i) {
    absl::StrAppend(&text, ", ", FormatElement(tensor, i));
  }
  text += "]";
  if (IsReal(tensor.dtype())) absl::StrAppend(&text, " (", FormatRange(tensor), ")");
  return text;
}

}  // namespace graphopt
