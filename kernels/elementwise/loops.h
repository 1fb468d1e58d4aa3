#ifndef KERNELS_ELEMENTWISE_LOOPS_H_
#define KERNELS_ELEMENTWISE_LOOPS_H_

// Each primitive as a loop over many lanes, vectorized for the processor at hand.

#include <array>
#include <cstdint>

#include "kernels/elementwise/scalar_program.h"
#include "kernels/instruction_set.h"

namespace graphopt {

// Loops take this many lanes at a time, and the rest one by one.
inline constexpr int kChunk = 32;

// An operand of a loop.
struct Stream {
  const void* data = nullptr;
  // The lanes from one chunk to the next: kChunk, or 0 for one chunk of equal lanes.
  int64_t step = 0;
};

// `result` overlaps no operand.
using Loop = void (*)(const std::array<Stream, 3>& operands, void* result, int64_t count,
                      uint64_t immediate);

// For any instruction that computes something: not kInput, kConstant or kFailIf.
Loop FindLoop(const Instruction& instruction, DType first_operand_type);

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_LOOPS_H_
