#ifndef EXECUTOR_GPU_WORK_H_
#define EXECUTOR_GPU_WORK_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "kernels/gpu/routines.h"

namespace graphopt {

// The body of a kernel, in CUDA C++ with kernels/gpu/prelude.cuh. Its `words` are the addresses of
// its call's inputs and outputs, that of `failed` if it can fail, and then `numbers`.
struct KernelSource {
  bool uses_random = false;  // It needs kernels/gpu/random.cuh too.
  bool can_fail = false;
  int pointers = 0;
  std::string body;
  std::vector<uint64_t> numbers;
  int64_t blocks = 0;
};

// What one call of a schedule launches. Until then, a Gemm has only its dtype and `fast_math`.
struct GpuWork {
  std::variant<KernelSource, gpu::RoutineSpec> what;
};

}  // namespace graphopt

#endif  // EXECUTOR_GPU_WORK_H_
