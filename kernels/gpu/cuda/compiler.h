#ifndef KERNELS_GPU_CUDA_COMPILER_H_
#define KERNELS_GPU_CUDA_COMPILER_H_

#include <string>

#include "absl/status/statusor.h"

namespace graphopt::gpu {

// NVRTC, which needs no driver. An architecture is a number such as 90, for sm_90.

// Names the compiler and its options. FAILED_PRECONDITION if it is missing, or does not know the
// architecture.
absl::StatusOr<std::string> DescribeCompiler(int architecture);

// The machine code of `source`.
absl::StatusOr<std::string> CompileCuda(const std::string& source, int architecture,
                                        bool fast_math);

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_CUDA_COMPILER_H_
