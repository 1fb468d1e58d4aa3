// The elementwise ops on complex numbers in which the real and the imaginary parts meet.

#include <cmath>
#include <complex>
#include <type_traits>

#include "kernels/elementwise/element_loops.h"

namespace graphopt {
namespace {

constexpr int kArithmeticCost = 4;
constexpr int kLibraryCost = 100;

// Like TensorFlow's vector code, and unlike `*`, it does not turn a NaN back into an infinity.
template <typename C>
C Times(C x, C y) {
  return {(x.real() * y.real()) - (x.imag() * y.imag()),
          (x.real() * y.imag()) + (x.imag() * y.real())};
}

// Both of these keep their precision near zero.
template <typename C>
C Expm1(C z) {
  const auto sine_of_half = std::sin(z.imag() / 2);
  const auto less_one = std::expm1(z.real());
  return {(less_one * std::cos(z.imag())) - (2 * sine_of_half * sine_of_half),
          std::exp(z.real()) * std::sin(z.imag())};
}

template <typename C>
C Log1p(C z) {
  if (!(std::norm(z) < 0.25)) return std::log(C(z.real() + 1, z.imag()));
  return {std::log1p((2 * z.real()) + std::norm(z)) / 2, std::atan2(z.imag(), z.real() + 1)};
}

template <typename C>
C Sigmoid(C z) {
  if (z.real() > 0) return C(1) / (C(1) + std::exp(-z));
  const C power = std::exp(z);
  return power / (C(1) + power);
}

template <typename C>
C ZeroOr(C guard, C value) {
  return guard == C() ? C() : value;
}

template <typename Part>
class Table {
 public:
  using C = std::complex<Part>;

  explicit Table(ElementLoops& loops) : loops_(loops) {}

  template <typename Function>
  void Unary(std::string_view op, int cost, Function /*function*/) {
    Add<Function, C>(op, cost);
  }
  template <typename Function>
  void Binary(std::string_view op, int cost, Function /*function*/) {
    Add<Function, C, C>(op, cost);
  }
  template <typename Function, typename First, typename... Rest>
  void Add(std::string_view op, int cost) {
    using Result = std::invoke_result_t<Function, First, Rest...>;
    loops_.push_back({op, TypeOf<First>(), TypeOf<Result>(),
                      RunOnElements<Function, Result, First, Rest...>, cost});
  }

 private:
  template <typename T>
  static DType TypeOf() {
    if constexpr (!std::is_same_v<T, C>) return kDTypeOf<T>;
    return std::is_same_v<Part, float> ? DType::kComplex64 : DType::kComplex128;
  }

  ElementLoops& loops_;
};

template <typename Part, typename C = std::complex<Part>>
void AddParts(Table<Part> table) {
  auto join = [](Part real, Part imaginary) { return C(real, imaginary); };
  table.template Add<decltype(join), Part, Part>("Complex", 1);
  auto widen = [](Part real) { return C(real); };
  table.template Add<decltype(widen), Part>("Cast", 1);
  table.Unary("Real", 1, [](C z) { return z.real(); });
  table.Unary("Imag", 1, [](C z) { return z.imag(); });
  table.Unary("Conj", 1, [](C z) { return std::conj(z); });
  table.Unary("Angle", kLibraryCost, [](C z) { return std::arg(z); });
  table.Unary("ComplexAbs", kLibraryCost, [](C z) { return std::abs(z); });
  table.Unary("Sign", kLibraryCost, [](C z) { return ZeroOr(z, z / std::abs(z)); });
}

template <typename Part, typename C = std::complex<Part>>
void AddArithmetic(Table<Part> table) {
  table.Binary("Equal", 1, [](C x, C y) { return x == y; });
  table.Binary("NotEqual", 1, [](C x, C y) { return x != y; });
  table.Unary("Square", kArithmeticCost, [](C z) { return Times(z, z); });
  table.Binary("Mul", kArithmeticCost, [](C x, C y) { return Times(x, y); });
  table.Binary("MulNoNan", kArithmeticCost, [](C x, C y) { return ZeroOr(y, Times(x, y)); });
  table.Binary("SquaredDifference", kArithmeticCost,
               [](C x, C y) { return Times(x - y, std::conj(x - y)); });
  for (const char* op : {"Div", "RealDiv"}) {
    table.Binary(op, kLibraryCost, [](C x, C y) { return x / y; });
  }
  for (const char* op : {"Reciprocal", "Inv"}) {
    table.Unary(op, kLibraryCost, [](C z) { return C(1) / z; });
  }
  table.Binary("DivNoNan", kLibraryCost,
               [](C x, C y) { return ZeroOr(y, ZeroOr(Times(x, std::conj(y)), x / y)); });
  table.Binary("Xdivy", kLibraryCost, [](C x, C y) { return ZeroOr(x, x / y); });
}

template <typename Part, typename C = std::complex<Part>>
void AddFunctions(Table<Part> table) {
  table.Unary("Sqrt", kLibraryCost, [](C z) { return std::sqrt(z); });
  table.Unary("Rsqrt", kLibraryCost, [](C z) { return C(1) / std::sqrt(z); });
  table.Unary("Exp", kLibraryCost, [](C z) { return std::exp(z); });
  table.Unary("Expm1", kLibraryCost, [](C z) { return Expm1(z); });
  table.Unary("Log", kLibraryCost, [](C z) { return std::log(z); });
  table.Unary("Log1p", kLibraryCost, [](C z) { return Log1p(z); });
  table.Unary("Sigmoid", kLibraryCost, [](C z) { return Sigmoid(z); });
  table.Unary("Sin", kLibraryCost, [](C z) { return std::sin(z); });
  table.Unary("Cos", kLibraryCost, [](C z) { return std::cos(z); });
  table.Unary("Tan", kLibraryCost, [](C z) { return std::tan(z); });
  table.Unary("Asin", kLibraryCost, [](C z) { return std::asin(z); });
  table.Unary("Acos", kLibraryCost, [](C z) { return std::acos(z); });
  table.Unary("Atan", kLibraryCost, [](C z) { return std::atan(z); });
  table.Unary("Sinh", kLibraryCost, [](C z) { return std::sinh(z); });
  table.Unary("Cosh", kLibraryCost, [](C z) { return std::cosh(z); });
  table.Unary("Tanh", kLibraryCost, [](C z) { return std::tanh(z); });
  table.Unary("Asinh", kLibraryCost, [](C z) { return std::asinh(z); });
  table.Unary("Acosh", kLibraryCost, [](C z) { return std::acosh(z); });
  table.Unary("Atanh", kLibraryCost, [](C z) { return std::atanh(z); });
  table.Binary("Pow", kLibraryCost, [](C x, C y) { return std::pow(x, y); });
  table.Binary("Xlogy", kLibraryCost, [](C x, C y) { return ZeroOr(x, Times(x, std::log(y))); });
  table.Binary("Xlog1py", kLibraryCost, [](C x, C y) { return ZeroOr(x, Times(x, Log1p(y))); });
}

// As in TensorFlow, the first two leave it to their caller to conjugate y.
template <typename Part, typename C = std::complex<Part>>
void AddGradients(Table<Part> table) {
  table.Binary("TanhGrad", kArithmeticCost,
               [](C y, C dy) { return Times(dy, C(1) - Times(y, y)); });
  table.Binary("SigmoidGrad", kArithmeticCost,
               [](C y, C dy) { return Times(dy, Times(y, C(1) - y)); });
  for (const char* op : {"ReciprocalGrad", "InvGrad"}) {
    table.Binary(op, kArithmeticCost,
                 [](C y, C dy) { return ZeroOr(dy, Times(-std::conj(Times(y, y)), dy)); });
  }
  table.Binary("SqrtGrad", kLibraryCost,
               [](C y, C dy) { return ZeroOr(dy, Part{0.5} * dy / std::conj(y)); });
  table.Binary("RsqrtGrad", kArithmeticCost, [](C y, C dy) {
    return ZeroOr(dy, Times(Part{-0.5} * Times(dy, std::conj(y)), std::conj(Times(y, y))));
  });
}

template <typename Part>
void AddAll(ElementLoops& loops) {
  const Table<Part> table(loops);
  AddParts(table);
  AddArithmetic(table);
  AddFunctions(table);
  AddGradients(table);
}

}  // namespace

ElementLoops ComplexLoops() {
  ElementLoops loops;
  AddAll<float>(loops);
  AddAll<double>(loops);
  return loops;
}

}  // namespace graphopt
