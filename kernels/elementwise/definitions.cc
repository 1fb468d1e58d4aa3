#include "kernels/elementwise/definitions.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "absl/strings/str_cat.h"
#include "kernels/elementwise/casts.h"
#include "kernels/elementwise/lanes.h"
#include "kernels/elementwise/op_names.h"
#include "kernels/elementwise/special_functions.h"
#include "kernels/elementwise/transcendentals.h"

namespace graphopt {
namespace algebra {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// What a definition sees. Definitions compute on numbers, so 16-bit floats are f32 to them.
class Inputs {
 public:
  Inputs(ScalarProgram& program, const AttrMap& attrs, std::span<const Element> elements)
      : program_(program), attrs_(attrs), elements_(elements) {}

  const AttrMap& attrs() const { return attrs_; }
  int size() const { return static_cast<int>(elements_.size()); }
  // The op's T. Only the condition of a Select has another dtype.
  DType dtype() const { return elements_.back().dtype; }
  bool floating() const { return IsFloating(dtype()); }
  bool short_float() const { return LaneType(dtype()) != dtype(); }

  Lanes Stored(int index) const { return {program_, elements_[index].instruction}; }
  Lanes operator[](int index) const { return Widen(Stored(index), elements_[index].dtype); }
  // For a step or constant inside an op that TensorFlow rounds to T.
  Lanes Rounded(Lanes x) const { return Widen(Narrow((*this)[0].Like(x), dtype()), dtype()); }

 private:
  ScalarProgram& program_;
  const AttrMap& attrs_;
  std::span<const Element> elements_;
};

using In = const Inputs&;

template <Lanes (*kFunction)(Lanes)>
Lanes Unary(In in) {
  return kFunction(in[0]);
}

template <Lanes (*kFunction)(Lanes, Lanes)>
Lanes Binary(In in) {
  return kFunction(in[0], in[1]);
}

Lanes Add(In in) { return in[0] + in[1]; }

Lanes AddN(In in) {
  Lanes sum = in.Stored(0);
  for (int i = 1; i < in.size(); ++i) sum = Narrow(Widen(sum, in.dtype()) + in[i], in.dtype());
  return sum;
}

// The divisor, with 1 where kDiv and kRem would trap.
Lanes SafeDivisor(Lanes y) {
  return Select(IsSignedInteger(y.type()) ? (y == 0) | (y == -1) : y == 0, 1, y);
}

Lanes FailOnZero(Lanes y, Lanes value) { return FailIf(y == 0, value, "Integer division by zero"); }

Lanes Quotient(Lanes x, Lanes y) {
  if (IsFloating(x.type())) return x / y;
  const Lanes quotient = x / SafeDivisor(y);
  return FailOnZero(y, IsSignedInteger(x.type()) ? Select(y == -1, -x, quotient) : quotient);
}

Lanes Remainder(Lanes x, Lanes y) {
  return IsFloating(x.type()) ? Fmod(x, y) : FailOnZero(y, x % SafeDivisor(y));
}

// Whether a division that left `remainder` was truncated upward.
Lanes IsAboveFloor(Lanes remainder, Lanes y) {
  return (remainder != 0) & ((remainder < 0) ^ (y < 0));
}

Lanes Div(In in) { return Quotient(in[0], in[1]); }
Lanes Mod(In in) { return Remainder(in[0], in[1]); }

Lanes FloorDiv(In in) {
  const Lanes quotient = Div(in);
  if (in.floating()) return Floor(in.Rounded(quotient));
  if (IsUnsignedInteger(in.dtype())) return quotient;
  return Select(IsAboveFloor(in[0] - quotient * in[1], in[1]), quotient - 1, quotient);
}

Lanes FloorMod(In in) {
  const Lanes remainder = Mod(in);
  if (IsUnsignedInteger(in.dtype())) return remainder;
  return Select(IsAboveFloor(remainder, in[1]), remainder + in[1], remainder);
}

Lanes TruncateDiv(In in) {
  const Lanes quotient = in.Rounded(Div(in));
  return in.floating() ? Select(quotient < 0, Ceil(quotient), Floor(quotient)) : quotient;
}

// Square and multiply. A constant exponent leaves only the steps for its bits.
Lanes IntegerPow(Lanes x, Lanes y) {
  Lanes power = Select((y & 1) != 0, x, 1);
  for (int bit = 1; bit < y.width() - 1; ++bit) {
    x = x * x;
    power = Select(((y >> bit) & 1) != 0, power * x, power);
  }
  return FailIf(y < 0, power, "Integers to negative integer powers are not allowed");
}

Lanes SquaredDifference(In in) {
  const Lanes difference = in.Rounded(in[0] - in[1]);
  return difference * difference;
}

// Whether `x` is a constant that is no NaN and can tie only with its own bits.
bool IsNonzeroConstant(Lanes x) { return (Abs(x) > 0).constant() == 1U; }

// Passes on a NaN from either side. Of 0 and -0, TensorFlow's vector code takes the second, and
// its code for 16-bit floats the first.
template <Lanes (*kPick)(Lanes, Lanes)>
Lanes Extremum(In in) {
  if (!in.floating()) return kPick(in[0], in[1]);
  const Lanes loser = in[in.short_float() ? 1 : 0];
  const Lanes winner = in[in.short_float() ? 0 : 1];
  if (IsNonzeroConstant(winner)) return kPick(winner, loser);
  return Select(IsNan(loser), loser, kPick(loser, winner));
}

// Adding zero turns -0 into 0, which is the tie of Extremum.
Lanes Relu(In in) { return in.floating() && !in.short_float() ? Max(0, in[0]) + 0 : Max(0, in[0]); }

Lanes LeakyRelu(In in) {
  return Select(in[0] > 0, in[0], in[0] * in.Rounded(in.attrs().Float("alpha")));
}

// Not Expm1: TensorFlow's Elu and Selu lose the same digits.
Lanes ExpLessOne(In in) { return in.Rounded(Exp(in[0])) - 1; }

constexpr double kSeluScale = 1.0507009873554805;
constexpr double kSeluScaleTimesAlpha = 1.7580993408473768;

Lanes Selu(In in) {
  const Lanes below = in.Rounded(kSeluScaleTimesAlpha) * in.Rounded(ExpLessOne(in));
  return Select(in[0] < 0, below, in.Rounded(kSeluScale) * in[0]);
}

// Far from zero it is x or e^x. TensorFlow switches at 2 + log(epsilon of T) and its negative,
// and takes the epsilon of f16 to be 2^-13.
Lanes Softplus(In in) {
  const double epsilon =
      std::ldexp(1, in.dtype() == DType::kHalf ? -13 : -FractionBits(in.dtype()));
  const Lanes threshold = in.Rounded(in.Rounded(std::log(epsilon)) + 2);
  const Lanes x = in[0];
  const Lanes power = in.Rounded(Exp(x));
  return Select(x > -threshold, x, Select(x < threshold, power, Log1p(power)));
}

Lanes Sign(In in) {
  const Lanes x = in[0];
  if (!in.floating()) return Clamp(x, -1, 1);
  return Select(x > 0, 1, Select(x < 0, -1, Select(x == 0, 0, x)));
}

// These two change only the sign bit, even of a 16-bit NaN.
Lanes Negate(In in) { return in.short_float() ? in.Stored(0) ^ 0x8000 : -in[0]; }
Lanes Magnitude(In in) { return in.short_float() ? in.Stored(0) & 0x7fff : Abs(in[0]); }

Lanes ShiftCount(In in) { return Clamp(in[1], 0, in[1].width() - 1); }

// Adds neighbouring counts of 1, 2, 4 and more bits, side by side.
Lanes PopulationCount(In in) {
  const bool is_long = in[0].width() == 64;
  const DType type = is_long ? DType::kUInt64 : DType::kUInt32;
  Lanes counts = Convert(in[0], type);
  if (in[0].width() < 32) counts = counts & ((1 << in[0].width()) - 1);
  for (int bits = 1; bits < in[0].width(); bits *= 2) {
    const uint64_t low_halves = (is_long ? UINT64_MAX : UINT32_MAX) / ((uint64_t{1} << bits) + 1);
    const Lanes mask(counts.program(), counts.program().Constant(type, low_halves));
    counts = (counts & mask) + ((counts >> bits) & mask);
  }
  return Convert(counts, DType::kUInt8);
}

Lanes Choose(In in) { return Select(in[0], in.Stored(1), in.Stored(2)); }

// The gradients of activations take (dy, x or y), and those of other functions (y, dy).

// A product, not a choice, so that a NaN in dy gets through a closed gate.
Lanes Gated(In in, Lanes open) { return in[0] * Select(open, in[0].Like(1), 0); }

Lanes SeluGrad(In in) {
  const Lanes slope_below = in.Rounded(in[1] + in.Rounded(kSeluScaleTimesAlpha));
  return in[0] * Select(in[1] < 0, slope_below, in.Rounded(kSeluScale));
}

Lanes SoftsignGrad(In in) {
  const Lanes root = in.Rounded(Abs(in[1]) + 1);
  return in[0] / in.Rounded(root * root);
}

Lanes SquareOfFirst(In in) { return in.Rounded(in[0] * in[0]); }

// These three are 0 wherever dy is, even at a pole.
Lanes ReciprocalGrad(In in) { return Select(in[1] == 0, 0, -SquareOfFirst(in) * in[1]); }
Lanes SqrtGrad(In in) { return Select(in[1] == 0, 0, in.Rounded(0.5 * in[1]) / in[0]); }
Lanes RsqrtGrad(In in) {
  return Select(in[1] == 0, 0, in.Rounded(-0.5 * in.Rounded(in[1] * in[0])) * SquareOfFirst(in));
}

// Sets of dtypes.
template <typename... Types>
constexpr uint32_t kSetOf = ((1U << static_cast<int>(kDTypeOf<Types>)) | ...);
constexpr uint32_t kBools = kSetOf<bool>;
constexpr uint32_t kLongFloats = kSetOf<float, double>;
constexpr uint32_t kFloats = kLongFloats | kSetOf<Half, BFloat16>;
constexpr uint32_t kFloatsButBFloat16 = kLongFloats | kSetOf<Half>;
constexpr uint32_t kIndices = kSetOf<int32_t, int64_t>;
constexpr uint32_t kSignedIntegers = kIndices | kSetOf<int8_t, int16_t>;
constexpr uint32_t kIntegers = kSignedIntegers | kSetOf<uint8_t, uint16_t, uint32_t, uint64_t>;
constexpr uint32_t kSigned = kFloats | kSignedIntegers;
constexpr uint32_t kNumbers = kFloats | kIntegers;
constexpr uint32_t kAll = kNumbers | kBools;

struct Definition {
  std::string_view op;
  uint32_t dtypes;  // Those for which TensorFlow has a CPU kernel.
  // Gives bool, a number to be rounded to T, or T's stored lanes.
  Lanes (*compute)(In);
};

Lanes CastOp(In in) {
  return Cast(in.Stored(0), in.dtype(), in.attrs().Type("DstT"), in.attrs().Bool("Truncate"));
}

constexpr Definition kDefinitions[] = {
    {"Add", kSigned | kSetOf<uint8_t>, Add},
    {"AddV2", kNumbers, Add},
    {"AddN", kNumbers, AddN},
    {"AccumulateNV2", kNumbers, AddN},
    {"BiasAdd", kNumbers, Add},
    {"BiasAddV1", kNumbers, Add},
    {"Sub", kNumbers, [](In in) { return in[0] - in[1]; }},
    {"Mul", kNumbers, [](In in) { return in[0] * in[1]; }},
    {"MulNoNan", kFloats, [](In in) { return Select(in[1] == 0, 0, in[0] * in[1]); }},
    {"Div", kNumbers, Div},
    {"RealDiv", kFloats, Div},
    {"DivNoNan", kFloats, [](In in) { return Select(in[1] == 0, 0, in[0] / in[1]); }},
    {"FloorDiv", kNumbers, FloorDiv},
    {"FloorMod", kNumbers, FloorMod},
    {"TruncateDiv", kNumbers, TruncateDiv},
    {"TruncateMod", kLongFloats | kIndices, Mod},
    {"Mod", kLongFloats | kIndices, Mod},
    {"Pow", kSigned, [](In in) { return (in.floating() ? Pow : IntegerPow)(in[0], in[1]); }},
    {"SquaredDifference", kFloats | kIndices, SquaredDifference},
    {"Maximum", kNumbers, Extremum<Max>},
    {"Minimum", kNumbers, Extremum<Min>},
    {"ClipByValue", kSigned | kSetOf<uint8_t, uint16_t>,
     [](In in) { return Clamp(in[0], in[1], in[2]); }},

    {"Neg", kSigned, Negate},
    {"Abs", kSigned, Magnitude},
    {"Sign", kSigned, Sign},
    {"Square", kNumbers, [](In in) { return in[0] * in[0]; }},
    {"Sqrt", kFloats, Unary<Sqrt>},
    {"Rsqrt", kFloats, [](In in) { return 1 / in.Rounded(Sqrt(in[0])); }},
    {"Reciprocal", kFloats, [](In in) { return 1 / in[0]; }},
    {"Inv", kFloats, [](In in) { return 1 / in[0]; }},
    {"Floor", kFloats, Unary<Floor>},
    {"Ceil", kFloats, Unary<Ceil>},
    {"Round", kFloats | kIndices, [](In in) { return in.floating() ? RoundEven(in[0]) : in[0]; }},
    {"Rint", kLongFloats, Unary<RoundEven>},

    {"Exp", kFloats, Unary<Exp>},
    {"Expm1", kFloats, Unary<Expm1>},
    {"Log", kFloats, Unary<Log>},
    {"Log1p", kFloats, Unary<Log1p>},
    {"Tanh", kFloats, Unary<Tanh>},
    {"Sigmoid", kFloats, Unary<Sigmoid>},
    {"Erf", kFloats, Unary<Erf>},
    {"Erfc", kFloats, Unary<Erfc>},
    {"Sin", kFloats, Unary<Sin>},
    {"Cos", kFloats, Unary<Cos>},
    {"Tan", kFloats, Unary<Tan>},
    {"Atan", kFloats, Unary<Atan>},
    {"Asin", kFloats, Unary<Asin>},
    {"Acos", kFloats, Unary<Acos>},
    {"Sinh", kFloats, Unary<Sinh>},
    {"Cosh", kFloats, Unary<Cosh>},
    {"Asinh", kFloats, Unary<Asinh>},
    {"Acosh", kFloats, Unary<Acosh>},
    {"Atanh", kFloats, Unary<Atanh>},
    {"Xlogy", kFloats,
     [](In in) { return Select(in[0] == 0, in[0], in[0] * in.Rounded(Log(in[1]))); }},
    {"Xlog1py", kFloats,
     [](In in) { return Select(in[0] == 0, in[0], in[0] * in.Rounded(Log1p(in[1]))); }},
    {"Xdivy", kFloats, [](In in) { return Select(in[0] == 0, in[0], in[0] / in[1]); }},
    {"Atan2", kFloats, Binary<Atan2>},
    {"NextAfter", kLongFloats, Binary<NextAfter>},

    {"Lgamma", kFloatsButBFloat16, Unary<Lgamma>},
    {"Digamma", kFloatsButBFloat16, Unary<Digamma>},
    {"BesselI0", kFloatsButBFloat16, Unary<BesselI0>},
    {"BesselI0e", kFloatsButBFloat16, Unary<BesselI0e>},
    {"BesselI1", kFloatsButBFloat16, Unary<BesselI1>},
    {"BesselI1e", kFloatsButBFloat16, Unary<BesselI1e>},
    {"BesselJ0", kFloatsButBFloat16, Unary<BesselJ0>},
    {"BesselJ1", kFloatsButBFloat16, Unary<BesselJ1>},
    {"BesselK0", kFloatsButBFloat16, Unary<BesselK0>},
    {"BesselK0e", kFloatsButBFloat16, Unary<BesselK0e>},
    {"BesselK1", kFloatsButBFloat16, Unary<BesselK1>},
    {"BesselK1e", kFloatsButBFloat16, Unary<BesselK1e>},
    {"BesselY0", kFloatsButBFloat16, Unary<BesselY0>},
    {"BesselY1", kFloatsButBFloat16, Unary<BesselY1>},
    {"Erfinv", kLongFloats, Unary<Erfinv>},
    {"Ndtri", kLongFloats, Unary<Ndtri>},
    {"Dawsn", kLongFloats, Unary<Dawsn>},
    {"Expint", kLongFloats, Unary<Expint>},
    {"FresnelCos", kLongFloats, Unary<FresnelCos>},
    {"FresnelSin", kLongFloats, Unary<FresnelSin>},
    {"Spence", kLongFloats, Unary<Spence>},
    {"Zeta", kLongFloats, Binary<Zeta>},
    {"Polygamma", kLongFloats, Binary<Polygamma>},
    {"Igamma", kLongFloats, Binary<Igamma>},
    {"Igammac", kLongFloats, Binary<Igammac>},
    {"IgammaGradA", kLongFloats, Binary<IgammaGradA>},
    {"RandomGammaGrad", kLongFloats, Binary<RandomGammaGrad>},

    {"Relu", kNumbers, Relu},
    {"Relu6", kNumbers, [](In in) { return Min(6, Relu(in)); }},
    {"LeakyRelu", kFloats, LeakyRelu},
    {"Elu", kFloats, [](In in) { return Select(in[0] < 0, ExpLessOne(in), in[0]); }},
    {"Selu", kFloats, Selu},
    {"Softplus", kFloats, Softplus},
    {"Softsign", kFloats, [](In in) { return in[0] / in.Rounded(Abs(in[0]) + 1); }},

    {"ReluGrad", kNumbers, [](In in) { return Gated(in, in[1] > 0); }},
    {"Relu6Grad", kNumbers, [](In in) { return Gated(in, (in[1] > 0) & (in[1] < 6)); }},
    {"LeakyReluGrad", kFloats,
     [](In in) { return Select(in[1] > 0, in[0], in[0] * in.Rounded(in.attrs().Float("alpha"))); }},
    {"EluGrad", kFloats,
     [](In in) { return Select(in[1] < 0, in.Rounded(in[1] + 1) * in[0], in[0]); }},
    {"SeluGrad", kFloats, SeluGrad},
    {"SoftplusGrad", kFloats,
     [](In in) { return in[0] / in.Rounded(in.Rounded(Exp(-in[1])) + 1); }},
    {"SoftsignGrad", kFloats, SoftsignGrad},
    {"TanhGrad", kFloats, [](In in) { return in[1] * in.Rounded(1 - SquareOfFirst(in)); }},
    {"SigmoidGrad", kFloats,
     [](In in) { return in[1] * in.Rounded(in[0] * in.Rounded(1 - in[0])); }},
    {"ReciprocalGrad", kFloats, ReciprocalGrad},
    {"InvGrad", kFloats, ReciprocalGrad},
    {"SqrtGrad", kFloats, SqrtGrad},
    {"RsqrtGrad", kFloats, RsqrtGrad},

    {"IsNan", kFloats, Unary<IsNan>},
    {"IsInf", kFloats, [](In in) { return Abs(in[0]) == kInfinity; }},
    {"IsFinite", kFloats, [](In in) { return Abs(in[0]) < kInfinity; }},
    {"Less", kNumbers, [](In in) { return in[0] < in[1]; }},
    {"LessEqual", kNumbers, [](In in) { return in[0] <= in[1]; }},
    {"Greater", kNumbers, [](In in) { return in[0] > in[1]; }},
    {"GreaterEqual", kNumbers, [](In in) { return in[0] >= in[1]; }},
    {"Equal", kAll, [](In in) { return in[0] == in[1]; }},
    {"NotEqual", kAll, [](In in) { return in[0] != in[1]; }},
    {"ApproximateEqual", kLongFloats,
     [](In in) { return Abs(in[0] - in[1]) <= in.attrs().Float("tolerance"); }},

    {"LogicalAnd", kBools, [](In in) { return in[0] & in[1]; }},
    {"LogicalOr", kBools, [](In in) { return in[0] | in[1]; }},
    {"LogicalNot", kBools, [](In in) { return in[0] ^ 1; }},
    {"BitwiseAnd", kIntegers, [](In in) { return in[0] & in[1]; }},
    {"BitwiseOr", kIntegers, [](In in) { return in[0] | in[1]; }},
    {"BitwiseXor", kIntegers, [](In in) { return in[0] ^ in[1]; }},
    {"Invert", kIntegers, [](In in) { return in[0] ^ -1; }},
    {"LeftShift", kIntegers, [](In in) { return in[0] << ShiftCount(in); }},
    {"RightShift", kIntegers, [](In in) { return in[0] >> ShiftCount(in); }},
    {"PopulationCount", kIntegers, PopulationCount},

    {"Select", kAll, Choose},
    {"SelectV2", kAll, Choose},
    {"Cast", kAll, CastOp},
};

const Definition* FindDefinition(std::string_view op) {
  const auto* found = std::ranges::find(kDefinitions, op, &Definition::op);
  return found != std::end(kDefinitions) ? found : nullptr;
}

absl::Status Unsupported(std::string_view op, DType dtype) {
  return absl::UnimplementedError(absl::StrCat(op, " has no kernel for ", dtype));
}

absl::StatusOr<Element> Define(const Definition& definition, In in) {
  const DType dtype = in.dtype();
  if (!IsReal(dtype) || ((definition.dtypes >> static_cast<int>(dtype)) & 1) == 0) {
    return Unsupported(definition.op, dtype);
  }
  if (definition.compute == CastOp) {
    const DType target = in.attrs().Type("DstT");
    if (!IsReal(target)) return Unsupported(definition.op, target);
    return Element{CastOp(in).instruction(), target};
  }
  const Lanes result = definition.compute(in);
  if (result.type() == DType::kBool || definition.compute == PopulationCount) {
    return Element{result.instruction(), result.type()};
  }
  const Lanes stored = result.type() == LaneType(dtype) ? result : Narrow(result, dtype);
  return Element{stored.instruction(), dtype};
}

}  // namespace
}  // namespace algebra

std::vector<std::string_view> ElementwiseOpNames() {
  std::vector<std::string_view> names;
  for (const algebra::Definition& definition : algebra::kDefinitions)
    names.push_back(definition.op);
  return names;
}

bool HasElementwiseDefinition(std::string_view op) {
  return algebra::FindDefinition(op) != nullptr;
}

absl::StatusOr<Element> DefineElementwise(ScalarProgram& program, std::string_view op,
                                          const AttrMap& attrs, std::span<const Element> inputs) {
  const algebra::Definition* definition = algebra::FindDefinition(op);
  if (definition == nullptr)
    return absl::UnimplementedError(absl::StrCat(op, " is not elementwise"));
  return algebra::Define(*definition, {program, attrs, inputs});
}

Dims BroadcastableDims(std::string_view op, const AttrMap& attrs, int index, const Dims& input,
                       const Dims& output) {
  Dims dims = input;
  if (op == "BiasAdd" && index == 1 && attrs.String("data_format") == "NCHW") {
    dims.resize(output.size() - 1, 1);
  } else if (op == "Select" && index == 0) {
    dims.resize(output.size(), 1);
  }
  return dims;
}

}  // namespace graphopt
