// The special functions that Eigen has, where TensorFlow takes them from too.

#include "kernels/elementwise/special_functions.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/elementwise/calls.h"
#include "kernels/elementwise/element_loops.h"

namespace graphopt {
namespace algebra {
namespace {

// Eigen takes a step for each negative term, so a long stretch of those is mirrored instead.
template <typename T>
T HurwitzZeta(T power, T start) {
  using Eigen::numext::zeta;
  constexpr T kLeastDirectStart = -1000;
  const T fraction = start - std::floor(start);
  if (!(start < kLeastDirectStart && fraction > 0 && power > 1 && power == std::floor(power))) {
    return zeta(power, start);
  }
  const T mirrored = zeta(power, 1 - fraction) - zeta(power, 1 - start);
  return zeta(power, fraction) + (std::pow(T{-1}, power) * mirrored);
}

template <typename T>
T PolygammaOf(T order, T x) {
  if (order < 0 || order != std::floor(order)) return std::numeric_limits<T>::quiet_NaN();
  if (order == 0) return Eigen::numext::digamma(x);
  const T factorial = std::exp(Eigen::numext::lgamma(order + 1));
  return std::pow(T{-1}, order + 1) * factorial * HurwitzZeta(order + 1, x);
}

}  // namespace

Lanes NextAfter(Lanes from, Lanes toward) {
  // Not flushed: the neighbours of zero are subnormal.
  constexpr float (*kOfFloats)(float, float) = std::nextafter;
  constexpr double (*kOfDoubles)(double, double) = std::nextafter;
  return Apply(Primitive::kCall, {from, toward},
               from.type() == DType::kFloat ? reinterpret_cast<uint64_t>(kOfFloats)
                                            : reinterpret_cast<uint64_t>(kOfDoubles));
}

Lanes Lgamma(Lanes x) {
  return Call([](auto value) { return Eigen::numext::lgamma(value); }, x);
}

Lanes Digamma(Lanes x) {
  return Call([](auto value) { return Eigen::numext::digamma(value); }, x);
}

Lanes Polygamma(Lanes order, Lanes x) {
  return Call([](auto p, auto q) { return PolygammaOf(p, q); }, order, x);
}

Lanes Zeta(Lanes power, Lanes start) {
  return Call([](auto p, auto q) { return HurwitzZeta(p, q); }, power, start);
}

Lanes Igamma(Lanes a, Lanes x) {
  return Call([](auto p, auto q) { return Eigen::numext::igamma(p, q); }, a, x);
}

Lanes Igammac(Lanes a, Lanes x) {
  return Call([](auto p, auto q) { return Eigen::numext::igammac(p, q); }, a, x);
}

Lanes IgammaGradA(Lanes a, Lanes x) {
  return Call([](auto p, auto q) { return Eigen::numext::igamma_der_a(p, q); }, a, x);
}

Lanes RandomGammaGrad(Lanes a, Lanes sample) {
  return Call([](auto p, auto q) { return Eigen::numext::gamma_sample_der_alpha(p, q); }, a,
              sample);
}

Lanes Ndtri(Lanes probability) {
  return Call([](auto value) { return Eigen::numext::ndtri(value); }, probability);
}

// TensorFlow's formula, which loses relative precision near zero.
Lanes Erfinv(Lanes x) { return Ndtri((0.5 * x) + 0.5) * (std::numbers::sqrt2 / 2); }

Lanes BesselI0(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_i0(value); }, x);
}

Lanes BesselI0e(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_i0e(value); }, x);
}

Lanes BesselI1(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_i1(value); }, x);
}

Lanes BesselI1e(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_i1e(value); }, x);
}

Lanes BesselJ0(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_j0(value); }, x);
}

Lanes BesselJ1(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_j1(value); }, x);
}

Lanes BesselK0(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_k0(value); }, x);
}

Lanes BesselK0e(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_k0e(value); }, x);
}

Lanes BesselK1(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_k1(value); }, x);
}

Lanes BesselK1e(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_k1e(value); }, x);
}

Lanes BesselY0(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_y0(value); }, x);
}

Lanes BesselY1(Lanes x) {
  return Call([](auto value) { return Eigen::numext::bessel_y1(value); }, x);
}

}  // namespace algebra

// A ScalarProgram calls no function of three operands.
ElementLoops SpecialFunctionLoops() {
  constexpr int kCost = 500;
  using Betainc = decltype([](auto a, auto b, auto x) { return Eigen::numext::betainc(a, b, x); });
  return {
      {"Betainc", DType::kFloat, DType::kFloat, RunOnElements<Betainc, float, float, float, float>,
       kCost},
      {"Betainc", DType::kDouble, DType::kDouble,
       RunOnElements<Betainc, double, double, double, double>, kCost},
  };
}

}  // namespace graphopt
