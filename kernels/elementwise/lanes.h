#ifndef KERNELS_ELEMENTWISE_LANES_H_
#define KERNELS_ELEMENTWISE_LANES_H_

// Lets definitions build a ScalarProgram by writing algebra.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "kernels/elementwise/scalar_program.h"

namespace graphopt::algebra {

// An instruction of a program, or a literal. A literal takes the type of the operands beside it.
class Lanes {
 public:
  Lanes(ScalarProgram& program, int instruction) : program_(&program), instruction_(instruction) {}
  Lanes(double literal) : literal_(literal) {}  // NOLINT(*-explicit-*)

  bool is_literal() const { return program_ == nullptr; }
  // The rest is not for literals.
  ScalarProgram& program() const { return *program_; }
  int instruction() const { return instruction_; }
  DType type() const { return program_->instructions()[instruction_].type; }
  int width() const { return 8 * static_cast<int>(SizeOf(type())); }
  // Its bits, if it is a constant.
  std::optional<uint64_t> constant() const;
  // `other`, made a constant of this type if it is a literal.
  Lanes Like(Lanes other) const;

 private:
  ScalarProgram* program_ = nullptr;
  int instruction_ = -1;
  double literal_ = 0;
};

// A primitive whose operands and result have one type.
Lanes Apply(Primitive primitive, std::initializer_list<Lanes> operands, uint64_t immediate = 0);
Lanes Compare(Primitive primitive, Lanes a, Lanes b);
// At least one choice must not be a literal.
Lanes Select(Lanes condition, Lanes if_true, Lanes if_false);
Lanes Convert(Lanes x, DType type);
Lanes Bitcast(Lanes x, DType type);
// A primitive of one operand that gives `type`.
Lanes ApplyAs(Primitive primitive, Lanes x, DType type);
Lanes FailIf(Lanes condition, Lanes value, std::string message);
// The coefficients start with the constant term.
Lanes Polynomial(Lanes x, std::span<const float> coefficients);

inline Lanes operator+(Lanes a, Lanes b) { return Apply(Primitive::kAdd, {a, b}); }
inline Lanes operator-(Lanes a, Lanes b) { return Apply(Primitive::kSub, {a, b}); }
inline Lanes operator*(Lanes a, Lanes b) { return Apply(Primitive::kMul, {a, b}); }
inline Lanes operator/(Lanes a, Lanes b) { return Apply(Primitive::kDiv, {a, b}); }
inline Lanes operator%(Lanes a, Lanes b) { return Apply(Primitive::kRem, {a, b}); }
inline Lanes operator&(Lanes a, Lanes b) { return Apply(Primitive::kAnd, {a, b}); }
inline Lanes operator|(Lanes a, Lanes b) { return Apply(Primitive::kOr, {a, b}); }
inline Lanes operator^(Lanes a, Lanes b) { return Apply(Primitive::kXor, {a, b}); }
inline Lanes operator<<(Lanes a, Lanes b) { return Apply(Primitive::kShiftLeft, {a, b}); }
inline Lanes operator>>(Lanes a, Lanes b) { return Apply(Primitive::kShiftRight, {a, b}); }
inline Lanes operator<(Lanes a, Lanes b) { return Compare(Primitive::kLess, a, b); }
inline Lanes operator<=(Lanes a, Lanes b) { return Compare(Primitive::kLessEqual, a, b); }
inline Lanes operator>(Lanes a, Lanes b) { return b < a; }
inline Lanes operator>=(Lanes a, Lanes b) { return b <= a; }
inline Lanes operator==(Lanes a, Lanes b) { return Compare(Primitive::kEqual, a, b); }
inline Lanes operator!=(Lanes a, Lanes b) { return Compare(Primitive::kNotEqual, a, b); }
inline Lanes operator-(Lanes x) {
  return IsFloating(x.type()) ? Apply(Primitive::kNeg, {x}) : 0 - x;
}
inline Lanes MulAdd(Lanes a, Lanes b, Lanes c) { return Apply(Primitive::kMulAdd, {a, b, c}); }
// Both give `b` on a tie or a NaN.
inline Lanes Min(Lanes a, Lanes b) { return Apply(Primitive::kMin, {a, b}); }
inline Lanes Max(Lanes a, Lanes b) { return Apply(Primitive::kMax, {a, b}); }
inline Lanes Abs(Lanes x) {
  return IsFloating(x.type()) ? Apply(Primitive::kAbs, {x}) : Max(x, -x);
}
inline Lanes Sqrt(Lanes x) { return Apply(Primitive::kSqrt, {x}); }
inline Lanes Floor(Lanes x) { return Apply(Primitive::kFloor, {x}); }
inline Lanes Ceil(Lanes x) { return Apply(Primitive::kCeil, {x}); }
inline Lanes RoundEven(Lanes x) { return Apply(Primitive::kRoundEven, {x}); }
inline Lanes IsNan(Lanes x) { return Compare(Primitive::kNotEqual, x, x); }
// Keeps a NaN.
inline Lanes Clamp(Lanes x, Lanes low, Lanes high) { return Max(low, Min(high, x)); }

}  // namespace graphopt::algebra

#endif  // KERNELS_ELEMENTWISE_LANES_H_
