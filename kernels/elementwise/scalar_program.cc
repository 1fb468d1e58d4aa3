#include "kernels/elementwise/scalar_program.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/elementwise/loops.h"
#include "kernels/thread_pool.h"

namespace graphopt {
namespace {

// The operand that a constant condition makes `instruction` give, if any.
std::optional<int> DecidedOperand(const Instruction& instruction,
                                  const std::vector<Instruction>& earlier) {
  const bool selects = instruction.primitive == Primitive::kSelect;
  if (!selects && instruction.primitive != Primitive::kFailIf) return std::nullopt;
  const Instruction& condition = earlier[instruction.operands[0]];
  if (condition.primitive != Primitive::kConstant) return std::nullopt;
  if (selects) return instruction.operands[condition.immediate != 0 ? 1 : 2];
  if (condition.immediate == 0) return instruction.operands[1];
  return std::nullopt;
}

// The bits of an instruction on constants. The loop that a kernel would run computes them.
std::optional<uint64_t> FoldedBits(const Instruction& instruction,
                                   const std::vector<Instruction>& earlier) {
  if (instruction.operands[0] < 0 || instruction.primitive == Primitive::kFailIf) {
    return std::nullopt;
  }
  std::array<Stream, 3> operands;
  for (int i = 0; i < 3 && instruction.operands[i] >= 0; ++i) {
    const Instruction& operand = earlier[instruction.operands[i]];
    if (operand.primitive != Primitive::kConstant) return std::nullopt;
    operands[i].data = &operand.immediate;
  }
  const Loop loop = FindLoop(instruction, earlier[instruction.operands[0]].type);
  const ScopedFlushToZero flush;
  uint64_t bits = 0;
  loop(operands, &bits, 1, instruction.immediate);
  return bits;
}

}  // namespace

DType LaneType(DType dtype) {
  return dtype == DType::kHalf || dtype == DType::kBFloat16 ? DType::kUInt16 : dtype;
}

bool HostHasFma() { return HostInstructionSet() != InstructionSet::kBaseline; }

int ScalarProgram::Add(const Instruction& instruction) {
  if (const auto operand = DecidedOperand(instruction, instructions_)) return *operand;
  if (const auto bits = FoldedBits(instruction, instructions_)) {
    return Constant(instruction.type, *bits);
  }
  const auto [entry, is_new] = index_of_.try_emplace(instruction, instructions_.size());
  if (is_new) instructions_.push_back(instruction);
  return entry->second;
}

int ScalarProgram::Input(DType lane_type, int number) {
  return Add({.primitive = Primitive::kInput,
              .type = lane_type,
              .immediate = static_cast<uint64_t>(number)});
}

int ScalarProgram::Constant(DType lane_type, uint64_t bits) {
  const uint64_t mask = ~uint64_t{0} >> (64 - (8 * SizeOf(lane_type)));
  return Add({.primitive = Primitive::kConstant, .type = lane_type, .immediate = bits & mask});
}

uint64_t ScalarProgram::AddFailure(std::string message) {
  failures_.push_back(std::move(message));
  return failures_.size() - 1;
}

std::vector<int> ScalarProgram::Needed(std::span<const int> results) const {
  std::vector<bool> is_needed(instructions_.size());
  for (const int result : results) is_needed[result] = true;
  std::vector<int> needed;
  for (int index = static_cast<int>(instructions_.size()) - 1; index >= 0; --index) {
    if (!is_needed[index]) continue;
    needed.push_back(index);
    for (const int operand : instructions_[index].operands) {
      if (operand >= 0) is_needed[operand] = true;
    }
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace graphopt
