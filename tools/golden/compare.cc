#include "tools/golden/compare.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/io/notation.h"

namespace graphopt {
namespace {

bool Close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (tolerance == 0 || std::isinf(expected)) {
    return actual == expected && std::signbit(actual) == std::signbit(expected);
  }
  return std::abs(actual - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

std::complex<double> ComplexAt(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kComplex64) return tensor.data<std::complex<float>>()[index];
  return tensor.data<std::complex<double>>()[index];
}

bool ElementsMatch(const Tensor& actual, const Tensor& expected, int64_t index, Closeness close) {
  const DType dtype = actual.dtype();
  if (IsFloating(dtype)) return close(actual.DoubleAt(index), expected.DoubleAt(index));
  if (IsComplex(dtype)) {
    const std::complex<double> got = ComplexAt(actual, index);
    const std::complex<double> wanted = ComplexAt(expected, index);
    return close(got.real(), wanted.real()) && close(got.imag(), wanted.imag());
  }
  if (dtype == DType::kString) {
    return actual.data<std::string>()[index] == expected.data<std::string>()[index];
  }
  const size_t size = SizeOf(dtype);
  const size_t offset = index * size;
  return std::memcmp(actual.data<char>() + offset, expected.data<char>() + offset, size) == 0;
}

std::string Coordinates(const Dims& dims, int64_t index) {
  Dims position(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; index /= dims[axis])
    position[axis] = index % dims[axis];
  return absl::StrCat("[", absl::StrJoin(position, ","), "]");
}

}  // namespace

std::optional<std::string> Difference(const Tensor& actual, const Tensor& expected,
                                      double tolerance) {
  return Difference(actual, expected, [tolerance](double got, double wanted) {
    return Close(got, wanted, tolerance);
  });
}

std::optional<std::string> Difference(const Tensor& actual, const Tensor& expected,
                                      Closeness close) {
  if (actual.dtype() != expected.dtype() || actual.dims() != expected.dims()) {
    return absl::StrCat("expected ", expected, ", got ", actual);
  }
  const int64_t size = actual.size();
  int64_t differing = 0;
  int64_t first = 0;
  for (int64_t index = 0; index < size; ++index) {
    if (!ElementsMatch(actual, expected, index, close) && differing++ == 0) first = index;
  }
  if (differing == 0) return std::nullopt;
  std::string values = absl::StrCat("expected ", FormatElement(expected, first), ", got ",
                                    FormatElement(actual, first));
  if (size == 1) return values;
  return absl::StrCat(differing, " of ", size, " elements differ, first at ",
                      Coordinates(actual.dims(), first), ": ", values);
}

std::optional<std::string> DifferenceFromUnoptimized(const TracedRun& run, double tolerance) {
  const TracedRun plain = RunUnoptimized(run);
  if (plain.status.code() != run.status.code()) {
    return plain.status.ok()
               ? "the unoptimized run succeeds"
               : absl::StrCat("the unoptimized run fails with ", DescribeError(plain.status));
  }
  for (size_t i = 0; i < run.values.size(); ++i) {
    if (const auto difference = Difference(run.values[i], plain.values[i], tolerance)) {
      return absl::StrCat(run.spec.fetches[i],
                          " differs from the unoptimized run's: ", *difference);
    }
  }
  return std::nullopt;
}

std::string DescribeError(const absl::Status& status) {
  return absl::StrCat(absl::StatusCodeToString(status.code()), ": ", status.message());
}

}  // namespace graphopt
