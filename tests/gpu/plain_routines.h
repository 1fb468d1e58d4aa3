#ifndef TESTS_GPU_PLAIN_ROUTINES_H_
#define TESTS_GPU_PLAIN_ROUTINES_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/gpu/routines.h"

namespace graphopt::gpu {

// What the libraries would do, written from routines.h alone.

// INTERNAL for a spec that cuBLASLt or cuDNN would refuse.
absl::Status CheckRoutine(const RoutineSpec& spec);

struct Extent {
  size_t bytes = 0;
  size_t alignment = kOperandAlignment;
};

// What each operand's memory must be.
std::vector<Extent> ExtentsOf(const RoutineSpec& spec);

void RunRoutine(const RoutineSpec& spec, std::span<void* const> operands);

}  // namespace graphopt::gpu

#endif  // TESTS_GPU_PLAIN_ROUTINES_H_
