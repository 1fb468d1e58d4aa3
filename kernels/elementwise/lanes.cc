#include "kernels/elementwise/lanes.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace graphopt::algebra {
namespace {

uint64_t BitsOf(double number, DType type) {
  if (type == DType::kFloat) return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (type == DType::kDouble) return std::bit_cast<uint64_t>(number);
  return number < 0 ? static_cast<int64_t>(number) : static_cast<uint64_t>(number);
}

// The operand that gives the literals their type.
Lanes Typed(std::initializer_list<Lanes> operands) {
  return *std::ranges::find_if_not(operands, &Lanes::is_literal);
}

Lanes Emit(Primitive primitive, DType type, std::initializer_list<Lanes> operands,
           uint64_t immediate = 0) {
  const Lanes typed = Typed(operands);
  Instruction instruction{.primitive = primitive, .type = type, .immediate = immediate};
  std::ranges::transform(operands, instruction.operands.begin(),
                         [&](Lanes operand) { return typed.Like(operand).instruction(); });
  return {typed.program(), typed.program().Add(instruction)};
}

}  // namespace

std::optional<uint64_t> Lanes::constant() const {
  const Instruction& source = program_->instructions()[instruction_];
  if (source.primitive != Primitive::kConstant) return std::nullopt;
  return source.immediate;
}

Lanes Lanes::Like(Lanes other) const {
  if (!other.is_literal()) return other;
  return {*program_, program_->Constant(type(), BitsOf(other.literal_, type()))};
}

Lanes Apply(Primitive primitive, std::initializer_list<Lanes> operands, uint64_t immediate) {
  return Emit(primitive, Typed(operands).type(), operands, immediate);
}

Lanes Compare(Primitive primitive, Lanes a, Lanes b) {
  return Emit(primitive, DType::kBool, {a, b});
}

Lanes Select(Lanes condition, Lanes if_true, Lanes if_false) {
  const Lanes typed = Typed({if_true, if_false});
  return Emit(Primitive::kSelect, typed.type(),
              {condition, typed.Like(if_true), typed.Like(if_false)});
}

Lanes Convert(Lanes x, DType type) {
  return x.type() == type ? x : Emit(Primitive::kConvert, type, {x});
}

Lanes Bitcast(Lanes x, DType type) {
  return x.type() == type ? x : Emit(Primitive::kBitcast, type, {x});
}

Lanes ApplyAs(Primitive primitive, Lanes x, DType type) { return Emit(primitive, type, {x}); }

Lanes FailIf(Lanes condition, Lanes value, std::string message) {
  return Emit(Primitive::kFailIf, value.type(), {condition, value},
              value.program().AddFailure(std::move(message)));
}

Lanes Polynomial(Lanes x, std::span<const float> coefficients) {
  Lanes sum = coefficients.back();
  for (size_t i = coefficients.size() - 1; i > 0; --i) sum = MulAdd(sum, x, coefficients[i - 1]);
  return sum;
}

}  // namespace graphopt::algebra
