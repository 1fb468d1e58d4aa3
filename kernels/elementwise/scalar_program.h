#ifndef KERNELS_ELEMENTWISE_SCALAR_PROGRAM_H_
#define KERNELS_ELEMENTWISE_SCALAR_PROGRAM_H_

// The arithmetic of every elementwise op is written once, as straight-line code over a few
// primitives. Plain kernels interpret that code on blocks of elements, and the compiler emits it as
// vector instructions. Each primitive has one exact result, so both give the same bits.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/dtype.h"

namespace graphopt {

// Lanes are f32, f64, bool or an integer type; the 16-bit floats are their bits, as u16. Operands
// have the result's type unless said otherwise. Integers wrap.
enum class Primitive : uint8_t {
  kInput,     // `immediate` is the input's number.
  kConstant,  // `immediate` is its bits, zero-extended.
  kAdd,
  kSub,
  kMul,
  kDiv,     // Integers truncate. The divisor must not be 0, nor -1 under the least number.
  kRem,     // Integers only, with the conditions of kDiv.
  kMulAdd,  // Floats: a * b + c, with one rounding if HostHasFma() and else two.
  kNeg,     // Floats: flips the sign bit.
  kAbs,     // Floats: clears the sign bit.
  kMin,     // a < b ? a : b. So b if either is NaN.
  kMax,     // a > b ? a : b.
  kSqrt,
  kFloor,
  kCeil,
  kRoundEven,
  kAnd,  // Integers and bool, as are the next two.
  kOr,
  kXor,
  kShiftLeft,   // The count must be from 0 to the width less one.
  kShiftRight,  // Likewise. Signed types copy their sign.
  kLess,        // These four give bool. Only kNotEqual is true of a NaN.
  kLessEqual,
  kEqual,
  kNotEqual,
  kSelect,     // (bool, if true, if false).
  kConvert,    // As static_cast, but never to bool. A float must fit the integer that it becomes.
  kBitcast,    // Between types of one size.
  kWidenHalf,  // From the bits of an f16 to f32. Only if HostHasFma(), as is the next.
  kNarrowToHalf,  // The reverse, rounding to nearest even.
  kCall,    // Floats: `immediate` points to a C function T(T) or T(T, T), called on each lane.
  kFailIf,  // (bool, value) gives value. If any lane is true, the op fails with failure(immediate).
};

struct Instruction {
  Primitive primitive = Primitive::kConstant;
  DType type = DType::kUnknown;                // Of the result's lanes.
  std::array<int, 3> operands = {-1, -1, -1};  // Earlier instructions; -1 where there is none.
  uint64_t immediate = 0;

  bool operator==(const Instruction&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Instruction& i) {
    return H::combine(std::move(hash), i.primitive, i.type, i.operands, i.immediate);
  }
};

// The type of the lanes that hold `dtype`.
DType LaneType(DType dtype);

// Whether kMulAdd rounds once on this processor.
bool HostHasFma();

// A list of instructions, each named by its index.
class ScalarProgram {
 public:
  // Returns the index of the instruction, or of one that gives the same: an equal earlier one, the
  // constant that an instruction on constants gives, the operand that a constant condition picks.
  int Add(const Instruction& instruction);
  int Input(DType lane_type, int number);
  int Constant(DType lane_type, uint64_t bits);
  // Numbers the message of a kFailIf.
  uint64_t AddFailure(std::string message);
  // Says that the function of a kCall is the one of that name in <math.h>, such as "exp".
  void NameFunction(uint64_t address, std::string_view name) { function_names_[address] = name; }
  // Empty if it has no such name.
  std::string_view FunctionName(uint64_t address) const {
    const auto found = function_names_.find(address);
    return found == function_names_.end() ? "" : found->second;
  }

  const std::vector<Instruction>& instructions() const { return instructions_; }
  const std::string& failure(uint64_t number) const { return failures_[number]; }
  // In order, the instructions that `results` need.
  std::vector<int> Needed(std::span<const int> results) const;

 private:
  std::vector<Instruction> instructions_;
  absl::flat_hash_map<Instruction, int> index_of_;
  std::vector<std::string> failures_;
  absl::flat_hash_map<uint64_t, std::string_view> function_names_;
};

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_SCALAR_PROGRAM_H_
