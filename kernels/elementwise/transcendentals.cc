// Each table of coefficients is a minimax fit of the relative error on the interval named beside
// it: weighted least squares on 3,000 Chebyshev nodes, reweighted by the error (Lawson's method).
// Leading coefficients of 1 and -0.5 were fixed. In a polynomial, each further one was rounded to
// f32 before the rest were fitted again.

#include "kernels/elementwise/transcendentals.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>

#include "kernels/elementwise/calls.h"

namespace graphopt::algebra {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kFractionBits = 23;

// ln 2 in two parts. The first is so short that its product with any exponent is exact.
constexpr double kLn2High = 0x1.62e4p-1;
constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

// Adding this rounds a small number to an integer n, and leaves n + 127 in the sum's low bits.
constexpr double kRounder = 0x1.8p23 + 127;

// 2^n from n + kRounder, for n up to 127. It is zero for n = -127.
Lanes PowerOfTwo(Lanes rounded) {
  return Bitcast(Bitcast(rounded, DType::kInt32) << kFractionBits, DType::kFloat);
}

Lanes MinusMultipleOfLn2(Lanes x, Lanes n) { return MulAdd(n, -kLn2Low, MulAdd(n, -kLn2High, x)); }

bool IsDouble(Lanes x) { return x.type() == DType::kDouble; }

// A positive f32 as 2^n m, for an i32 n and an m from sqrt(1/2) to sqrt(2).
std::pair<Lanes, Lanes> ExponentAndMantissa(Lanes x) {
  constexpr auto kRootOfHalfBits = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  const Lanes bits = Bitcast(x, DType::kInt32);
  const Lanes exponent = (bits - kRootOfHalfBits) >> kFractionBits;
  return {exponent, Bitcast(bits - (exponent << kFractionBits), DType::kFloat)};
}

// log(x) + addend, where the addend is too small to be added afterwards.
Lanes LogPlus(Lanes x, Lanes addend) {
  // (log(1 + f) - f) / f^2 on [sqrt(1/2) - 1, sqrt(2) - 1].
  constexpr float kRest[] = {-0.5F,         0.333339095F, -0.250013381F, 0.19963105F,
                             -0.165775687F, 0.149143606F, -0.142674968F, 0.08701545F};
  const auto [exponent, mantissa] = ExponentAndMantissa(x);
  const Lanes f = mantissa - 1;
  const Lanes n = Convert(exponent, DType::kFloat);
  const Lanes small = MulAdd(f * f, Polynomial(f, kRest), MulAdd(n, kLn2Low, addend));
  const Lanes of_positive = Select(x < kInfinity, MulAdd(n, kLn2High, f + small), x);
  return Select(x > 0, of_positive, Select(x == 0, x.Like(-kInfinity), kNan));
}

// An odd function that tends to 1, as x P(x^2) / Q(x^2). Past `last_square` the quotient stays put
// while x grows, so the result crosses 1 at once and is clamped to it exactly.
Lanes Saturating(Lanes x, double last_square, std::span<const float> p, std::span<const float> q) {
  const Lanes square = Min(x * x, last_square);
  return Clamp(x * Polynomial(square, p) / Polynomial(square, q), -1, 1);
}

// x^2 + addend, where the two nearly cancel, so that x^2 must not be rounded.
Lanes SquarePlus(Lanes x, Lanes addend) {
  if (HostHasFma()) return MulAdd(x, x, addend);
  const Lanes high = Bitcast(Bitcast(x, DType::kInt32) & -(1 << 12), DType::kFloat);
  return MulAdd(x - high, x + high, MulAdd(high, high, addend));
}

// The first `count` terms of a series in x, in f64, for `coefficient(0)` and on.
Lanes Series(Lanes x, int count, double (*coefficient)(int)) {
  Lanes sum = coefficient(count - 1);
  for (int power = count - 2; power >= 0; --power) sum = MulAdd(sum, x, coefficient(power));
  return sum;
}

// sin(x + 2 pi phase) of an f32, through f64. 1 / (2 pi) comes in pieces of 29 bits, so that each
// product with x is exact and its whole turns can be dropped, however large x is.
Lanes Sine(Lanes x, double phase) {
  constexpr double kPieces[] = {0x1.45f306dp-3, 0x1.9391054p-32, 0x1.4fe13abp-61, 0x1.d1f534dp-90,
                                0x1.b81b6c5p-119};
  constexpr double kLastPiece = 0x1.5993c439041fep-150;
  const Lanes wide = Convert(x, DType::kDouble);
  Lanes turns = phase;
  for (const double piece : kPieces) {
    const Lanes product = wide * piece;
    turns = turns + (product - RoundEven(product));
  }
  const Lanes halves = RoundEven(turns * 2);
  const Lanes angle =
      MulAdd(wide, kLastPiece, MulAdd(halves, -0.5, turns)) * (2 * std::numbers::pi);
  const Lanes sine = angle * Series(angle * angle, 7, [](int i) {
                       return std::pow(-1, i) / std::tgamma((2 * i) + 2);
                     });
  return Convert(Select(RoundEven(halves * 0.5) * 2 == halves, sine, -sine), DType::kFloat);
}

// x^y for a positive, finite x, through f64.
Lanes PowerOfPositive(Lanes x, Lanes y) {
  const auto [exponent, mantissa] = ExponentAndMantissa(x);
  const Lanes m = Convert(mantissa, DType::kDouble);
  const Lanes z = (m - 1) / (m + 1);
  const Lanes log2_x =
      MulAdd(z, Series(z * z, 7, [](int i) { return 2 * std::numbers::log2e / ((2 * i) + 1); }),
             Convert(exponent, DType::kDouble));
  const Lanes log2_power = Clamp(log2_x * Convert(y, DType::kDouble), -200, 200);
  constexpr double kWideRounder = 0x1.8p52 + 1023;
  const Lanes rounded = log2_power + kWideRounder;
  const Lanes rest = Series(log2_power - (rounded - kWideRounder), 9, [](int i) {
    return std::pow(std::numbers::ln2, i) / std::tgamma(i + 1);
  });
  return Convert(rest * Bitcast(Bitcast(rounded, DType::kInt64) << 52, DType::kDouble),
                 DType::kFloat);
}

// With the special cases of C's pow.
Lanes GeneralPower(Lanes x, Lanes y) {
  if (IsDouble(x)) return Call("pow", [](auto a, auto b) { return std::pow(a, b); }, x, y);
  const Lanes size = Abs(x);
  const Lanes at_limit = Select((size == 0) ^ (y < 0), y.Like(0), kInfinity);
  const Lanes of_size = Select(
      size == 1, 1, Select((size == 0) | (size == kInfinity), at_limit, PowerOfPositive(size, y)));
  const Lanes is_whole = RoundEven(y) == y;
  const Lanes is_odd = is_whole & (RoundEven(y * 0.5) * 2 != y);
  const Lanes power = Select(is_odd & (Bitcast(x, DType::kInt32) < 0), -of_size, of_size);
  const Lanes is_undefined =
      IsNan(x) | (IsNan(y) & (x != 1)) | ((x < 0) & (size != kInfinity) & (RoundEven(y) != y));
  return Select(is_undefined, kNan, power);
}

}  // namespace

// 2^n e^r. The interval of r reaches up to ln 2 so that n can stop at 127, and the largest results
// need no second factor. Beyond it the product overflows, as it should.
Lanes Exp(Lanes x) {
  if (IsDouble(x)) return Call("exp", [](auto a) { return std::exp(a); }, x);
  // e^r on [-ln(2) / 2, ln 2], with less weight on the last third.
  constexpr float kExp[] = {
      1, 1, 0.500001788F, 0.166667238F, 0.0416273586F, 0.00834726077F, 0.00159010745F};
  const Lanes bounded = Max(-88, x);
  const Lanes rounded = Min(MulAdd(bounded, std::numbers::log2e, kRounder), kRounder + 127);
  return Polynomial(MinusMultipleOfLn2(bounded, rounded - kRounder), kExp) * PowerOfTwo(rounded);
}

Lanes Expm1(Lanes x) {
  if (IsDouble(x)) return Call("expm1", [](auto a) { return std::expm1(a); }, x);
  // (e^r - 1 - r) / r^2 on [-ln(2) / 2, ln(2) / 2].
  constexpr float kRest[] = {0.49999997F, 0.166665465F, 0.0416674353F, 0.00836625881F,
                             0.00138706493F};
  const Lanes bounded = Clamp(x, -20, 89);
  const Lanes rounded = MulAdd(bounded, std::numbers::log2e, kRounder);
  const Lanes r = MinusMultipleOfLn2(bounded, rounded - kRounder);
  const Lanes of_r = MulAdd(r * r, Polynomial(r, kRest), r);
  const Lanes half_power = PowerOfTwo(rounded - 1);  // n may be 128.
  const Lanes result = MulAdd(half_power, of_r, half_power - 0.5) * 2;
  return Select(Abs(x) < 0x1p-25, r, result);
}

Lanes Log(Lanes x) {
  if (IsDouble(x)) return Call("log", [](auto a) { return std::log(a); }, x);
  return LogPlus(x, 0);
}

Lanes Log1p(Lanes x) {
  if (IsDouble(x)) return Call("log1p", [](auto a) { return std::log1p(a); }, x);
  const Lanes sum = x + 1;
  const Lanes lost = x - (sum - 1);
  return Select(sum == 1, x * sum, LogPlus(sum, lost / sum));
}

Lanes Tanh(Lanes x) {
  if (IsDouble(x)) return Call("tanh", [](auto a) { return std::tanh(a); }, x);
  // On [0, 7.99]. TensorFlow too gives 1 from 8 on.
  constexpr float kP[] = {1, 0.134474039F, 0.00357504818F, 2.19519079e-05F, 1.53121e-08F};
  constexpr float kQ[] = {1, 0.467807323F, 0.0261775646F, 0.000341694715F, 8.55528413e-07F};
  return Saturating(x, 63.9, kP, kQ);
}

Lanes Sigmoid(Lanes x) { return 1 / (1 + Exp(-x)); }

Lanes Erf(Lanes x) {
  if (IsDouble(x)) return Call("erf", [](auto a) { return std::erf(a); }, x);
  // On [0, 3.92].
  constexpr float kP[] = {1.12837911F,    0.190406442F,   0.0527487248F,
                          0.00376561726F, 0.00028488299F, 2.05009087e-06F};
  constexpr float kQ[] = {
      1, 0.50207603F, 0.114109106F, 0.0149692176F, 0.00116253609F, 3.80917663e-05F};
  return Saturating(x, 3.92 * 3.92, kP, kQ);
}

// For a = |x|: e^(-a^2) P(a) / Q(a), with e^(-a^2) = 2^n e^(-r).
Lanes Erfc(Lanes x) {
  if (IsDouble(x)) return Call("erfc", [](auto a) { return std::erfc(a); }, x);
  // e^(-r) on [-ln(2) / 2, ln(2) / 2].
  constexpr float kExp[] = {
      1, -0.999999702F, 0.499991477F, -0.166676551F, 0.0418981574F, -0.00828906987F};
  // erfc(a) e^(a^2) on [0, 9.3]. Results further out are subnormal.
  constexpr float kP[] = {1, 1.22939277F, 0.722094834F, 0.224658445F, 0.0318270288F};
  constexpr float kQ[] = {1, 2.35777235F, 2.38254929F, 1.30760372F, 0.398227364F, 0.0564110912F};
  const Lanes a = Min(9.38, Abs(x));
  const Lanes rounded = MulAdd(a * a, -std::numbers::log2e, kRounder);
  const Lanes n = rounded - kRounder;
  const Lanes r = MulAdd(n, kLn2Low, SquarePlus(a, n * kLn2High));
  const Lanes tail =
      Polynomial(a, kP) / Polynomial(a, kQ) * Polynomial(r, kExp) * PowerOfTwo(rounded);
  return Select(x < 0, 2 - tail, tail);
}

// With a constant exponent, the selections fold and only one case is left.
Lanes Pow(Lanes x, Lanes y) {
  const Lanes square = x * x;
  const Lanes root = Select(x == -kInfinity, kInfinity, Abs(Sqrt(x)));
  const std::pair<double, Lanes> cases[] = {
      {0, 1},      {1, x},      {2, square},     {3, square * x}, {4, square * square},
      {-1, 1 / x}, {0.5, root}, {-0.5, 1 / root}};
  Lanes power = GeneralPower(x, y);
  for (const auto& [exponent, value] : cases) power = Select(y == exponent, value, power);
  return power;
}

Lanes Fmod(Lanes x, Lanes y) {
  return Call("fmod", [](auto a, auto b) { return std::fmod(a, b); }, x, y);
}

Lanes Asin(Lanes x) {
  return Call("asin", [](auto a) { return std::asin(a); }, x);
}

Lanes Acos(Lanes x) {
  return Call("acos", [](auto a) { return std::acos(a); }, x);
}

Lanes Sinh(Lanes x) {
  return Call("sinh", [](auto a) { return std::sinh(a); }, x);
}

Lanes Cosh(Lanes x) {
  return Call("cosh", [](auto a) { return std::cosh(a); }, x);
}

Lanes Asinh(Lanes x) {
  return Call("asinh", [](auto a) { return std::asinh(a); }, x);
}

Lanes Acosh(Lanes x) {
  return Call("acosh", [](auto a) { return std::acosh(a); }, x);
}

Lanes Atanh(Lanes x) {
  return Call("atanh", [](auto a) { return std::atanh(a); }, x);
}

Lanes Sin(Lanes x) {
  if (IsDouble(x)) return Call("sin", [](auto a) { return std::sin(a); }, x);
  return Select(Abs(x) < 0x1p-13, x * (1 - (x * x)), Sine(x, 0));  // That keeps a -0.
}

Lanes Cos(Lanes x) {
  if (IsDouble(x)) return Call("cos", [](auto a) { return std::cos(a); }, x);
  return Sine(x, 0.25);
}

Lanes Tan(Lanes x) {
  return Call("tan", [](auto a) { return std::tan(a); }, x);
}

Lanes Atan(Lanes x) {
  return Call("atan", [](auto a) { return std::atan(a); }, x);
}

Lanes Atan2(Lanes y, Lanes x) {
  return Call("atan2", [](auto a, auto b) { return std::atan2(a, b); }, y, x);
}

}  // namespace graphopt::algebra
