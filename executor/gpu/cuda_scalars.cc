#include "executor/gpu/cuda_scalars.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

namespace graphopt {
namespace {

// In these patterns $0 to $2 are the operands, $3 is the result's type, $4 an unsigned type that is
// no narrower than it or than int, and $5 the suffix of <math.h> for it.

// Signed overflow is undefined, so integers wrap as unsigned ones. A divisor is 0 only in a thread
// that has failed.
std::string_view IntegerPattern(Primitive primitive) {
  // clang-format off
  switch (primitive) {
    case Primitive::kAdd: return "$3($4($0) + $4($1))";
    case Primitive::kSub: return "$3($4($0) - $4($1))";
    case Primitive::kMul: return "$3($4($0) * $4($1))";
    case Primitive::kNeg: return "$3(0 - $4($0))";
    case Primitive::kDiv: return "$3($1 == 0 ? 0 : $0 / $1)";
    case Primitive::kRem: return "$3($1 == 0 ? 0 : $0 % $1)";
    default: return "";
  }
  // clang-format on
}

// kMulAdd rounds as on this host, so that a function has the same bits on both.
std::string_view Pattern(Primitive primitive) {
  // clang-format off
  switch (primitive) {
    case Primitive::kAdd: return "$0 + $1";
    case Primitive::kSub: return "$0 - $1";
    case Primitive::kMul: return "$0 * $1";
    case Primitive::kDiv: return "$0 / $1";
    case Primitive::kRem: return "fmod$5($0, $1)";
    case Primitive::kMulAdd: return HostHasFma() ? "fma$5($0, $1, $2)" : "$0 * $1 + $2";
    case Primitive::kNeg: return "-$0";
    case Primitive::kAbs: return "fabs$5($0)";
    case Primitive::kMin: return "$0 < $1 ? $0 : $1";
    case Primitive::kMax: return "$0 > $1 ? $0 : $1";
    case Primitive::kSqrt: return "sqrt$5($0)";
    case Primitive::kFloor: return "floor$5($0)";
    case Primitive::kCeil: return "ceil$5($0)";
    case Primitive::kRoundEven: return "rint$5($0)";
    case Primitive::kAnd: return "$3($0 & $1)";
    case Primitive::kOr: return "$3($0 | $1)";
    case Primitive::kXor: return "$3($0 ^ $1)";
    case Primitive::kShiftLeft: return "$3($4($0) << $1)";
    case Primitive::kShiftRight: return "$3($0 >> $1)";
    case Primitive::kLess: return "$0 < $1";
    case Primitive::kLessEqual: return "$0 <= $1";
    case Primitive::kEqual: return "$0 == $1";
    case Primitive::kNotEqual: return "$0 != $1";
    case Primitive::kSelect: return "$0 ? $1 : $2";
    case Primitive::kConvert: return "$3($0)";
    case Primitive::kBitcast: return "Bits<$3>($0)";
    case Primitive::kWidenHalf: return "WidenHalf($0)";
    case Primitive::kNarrowToHalf: return "NarrowToHalf($0)";
    case Primitive::kFailIf: return "FailIf($0, $1, failed)";
    case Primitive::kInput: case Primitive::kConstant: case Primitive::kCall: break;
  }
  // clang-format on
  return "";
}

std::string Expression(const ScalarProgram& program, const Instruction& instruction) {
  const auto& [primitive, type, operands, immediate] = instruction;
  if (primitive == Primitive::kConstant) return CudaConstant(type, immediate);
  std::string pattern(IsFloating(type) ? "" : IntegerPattern(primitive));
  if (primitive == Primitive::kCall) {
    pattern =
        absl::StrCat(program.FunctionName(immediate), operands[1] < 0 ? "$5($0)" : "$5($0, $1)");
  }
  if (pattern.empty()) pattern = Pattern(primitive);
  auto operand = [&](int which) { return absl::StrCat("v", operands[which]); };
  return absl::Substitute(pattern, operand(0), operand(1), operand(2), CudaType(type),
                          SizeOf(type) == 8 ? "u64" : "u32", type == DType::kFloat ? "f" : "");
}

}  // namespace

std::string CudaType(DType dtype) { return NameOf(LaneType(dtype)); }

std::string CudaConstant(DType lane_type, uint64_t bits) {
  return absl::StrCat("Bits<", CudaType(lane_type), ">(0x", absl::Hex(bits), "ULL)");
}

std::string CudaDefinition(const ScalarProgram& program, int index, std::string_view value) {
  return absl::StrCat("const ", CudaType(program.instructions()[index].type), " v", index, " = ",
                      value, ";\n");
}

std::string CudaStatement(const ScalarProgram& program, int index) {
  return CudaDefinition(program, index, Expression(program, program.instructions()[index]));
}

std::string CudaLambda(const ScalarProgram& program, int result) {
  std::string text = "[](auto x0, auto x1) {\n";
  for (const int index : program.Needed({&result, 1})) {
    const Instruction& instruction = program.instructions()[index];
    text += instruction.primitive == Primitive::kInput
                ? CudaDefinition(program, index, absl::StrCat("x", instruction.immediate))
                : CudaStatement(program, index);
  }
  return absl::StrCat(text, "return v", result, ";\n}");
}

bool CanEmitCuda(const ScalarProgram& program) {
  return std::ranges::none_of(program.instructions(), [&](const Instruction& instruction) {
    return instruction.primitive == Primitive::kCall &&
           program.FunctionName(instruction.immediate).empty();
  });
}

}  // namespace graphopt
