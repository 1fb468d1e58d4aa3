#ifndef EXECUTOR_GPU_CUDA_LOOP_H_
#define EXECUTOR_GPU_CUDA_LOOP_H_

#include "absl/status/statusor.h"
#include "executor/gpu/work.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// The kernel of a call that has a loop. Its memories begin at multiples of gpu::kBlockAlignment.
//
// Without reductions a thread takes one element, or four neighbours by vector instructions, and
// transposed inputs go through tiles of shared memory. With them, a group of threads takes a row.
// Except under tiles, loops that differ only in the size of their first axis get one body.
absl::StatusOr<KernelSource> EmitCudaLoop(const Call& call);

}  // namespace graphopt

#endif  // EXECUTOR_GPU_CUDA_LOOP_H_
