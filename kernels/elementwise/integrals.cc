// The special functions that Eigen lacks. Each is summed in f64: by its power series near zero, and
// further out by an asymptotic series or a continued fraction.

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "kernels/elementwise/calls.h"
#include "kernels/elementwise/special_functions.h"

namespace graphopt::algebra {
namespace {

using Complex = std::complex<double>;
using std::numbers::pi;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The sum of t(n) / divisor(n) from n = 0, where t(0) = 1 and t(n) = t(n - 1) * ratio(n). It ends
// where a term no longer counts, which an asymptotic series must reach before it diverges.
template <typename Ratio, typename Divisor>
auto Series(Ratio ratio, Divisor divisor) {
  constexpr double kNegligible = 0x1p-54;
  decltype(ratio(1.0)) term = 1;
  auto sum = term / divisor(0.0);
  for (int n = 1; std::abs(term) > kNegligible * std::abs(sum); ++n) {
    term *= ratio(n);
    sum += term / divisor(n);
  }
  return sum;
}

double One(double /*n*/) { return 1; }
double Odd(double n) { return (2 * n) + 1; }
double SquareOfNext(double n) { return (n + 1) * (n + 1); }

double Dawson(double x) {
  constexpr double kFar = 6.5;
  const double square = x * x;
  if (std::abs(x) >= kFar) {
    return Series([&](double n) { return (n - 0.5) / square; }, One) * 0.5 / x;
  }
  return x * std::exp(-square) * Series([&](double n) { return square / n; }, Odd);
}

// As in TensorFlow, it is not defined below zero.
double ExponentialIntegral(double x) {
  constexpr double kFar = 45;
  if (x < 0) return kNan;
  if (x >= kFar) return std::exp(x) / x * Series([&](double n) { return n / x; }, One);
  const double rest = x * Series([&](double n) { return x / n; }, SquareOfNext);
  return std::numbers::egamma + std::log(x) + rest;
}

// The cosine integral plus i times the sine integral.
Complex Fresnel(double x) {
  constexpr double kFar = 2;
  constexpr double kAtLimit = 0x1p54;
  constexpr int kDepth = 80;
  const double size = std::abs(x);
  if (!(size >= kFar)) {
    return x * Series([&](double n) { return Complex(0, pi / 2 * x * x / n); }, Odd);
  }
  const Complex limit = std::copysign(0.5, x) * Complex(1, 1);
  if (size >= kAtLimit) return limit;
  // The result is limit * erf(z). This is Laplace's fraction for erfc(z).
  const Complex z = Complex(1, -1) * (size / 2 / std::numbers::inv_sqrtpi);
  Complex fraction = z;
  for (int n = kDepth; n > 0; --n) fraction = z + (n / 2.0 / fraction);
  const Complex rotation = std::polar(1.0, pi / 2 * std::fmod(x * x, 4));
  return limit * (1.0 - (rotation * std::numbers::inv_sqrtpi / fraction));
}

// For x from -0.5 to 0.5.
double Dilogarithm(double x) {
  return x * Series([&](double /*n*/) { return x; }, SquareOfNext);
}

// The dilogarithm of 1 - x.
double SpenceIntegral(double x) {
  if (x < 0 || !std::isfinite(x)) return kNan;
  if (x == 0) return pi * pi / 6;
  if (x < 0.5) return (pi * pi / 6) - (std::log(x) * std::log1p(-x)) - Dilogarithm(x);
  if (x <= 1.5) return Dilogarithm(1 - x);
  return -SpenceIntegral(1 / x) - (std::log(x) * std::log(x) / 2);
}

}  // namespace

Lanes Dawsn(Lanes x) {
  return Call([]<typename T>(T value) -> T { return Dawson(value); }, x);
}

Lanes Expint(Lanes x) {
  return Call([]<typename T>(T value) -> T { return ExponentialIntegral(value); }, x);
}

Lanes FresnelCos(Lanes x) {
  return Call([]<typename T>(T value) -> T { return Fresnel(value).real(); }, x);
}

Lanes FresnelSin(Lanes x) {
  return Call([]<typename T>(T value) -> T { return Fresnel(value).imag(); }, x);
}

Lanes Spence(Lanes x) {
  return Call([]<typename T>(T value) -> T { return SpenceIntegral(value); }, x);
}

}  // namespace graphopt::algebra
