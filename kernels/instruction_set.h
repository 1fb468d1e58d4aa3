#ifndef KERNELS_INSTRUCTION_SET_H_
#define KERNELS_INSTRUCTION_SET_H_

#include <cstdint>

namespace graphopt {

enum class InstructionSet : uint8_t { kBaseline, kAvx2, kAvx512 };

// The best that the processor has. All but the baseline come with FMA and F16C.
InstructionSet ProcessorInstructionSet();

// The same, within the limit below.
InstructionSet HostInstructionSet();
// For tests: kernels made from now on act as on a processor with at most `limit`. For a whole
// process, GRAPHOPT_MAX_ISA=baseline or avx2 does the same.
void LimitInstructionSet(InstructionSet limit);

}  // namespace graphopt

#endif  // KERNELS_INSTRUCTION_SET_H_
