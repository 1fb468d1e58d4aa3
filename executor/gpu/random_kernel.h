#ifndef EXECUTOR_GPU_RANDOM_KERNEL_H_
#define EXECUTOR_GPU_RANDOM_KERNEL_H_

#include <utility>

#include "absl/status/statusor.h"
#include "executor/gpu/gpu_model.h"
#include "graph/graph.h"
#include "kernels/state/philox.h"

namespace graphopt {

// Whether the node draws floats of at most 32 bits from a distribution that a GPU has.
bool DrawsOnGpu(const Node& node);

// The kernel of such a node. It gives the CPU's stream; normal numbers may differ by a few ulp.
class RandomKernel {
 public:
  static absl::StatusOr<RandomKernel> Load(const Node& node, GpuModel& model);

  // Queues the work. There must be elements.
  absl::StatusOr<Tensor> Draw(const Philox& start, const Dims& dims) const;

 private:
  RandomKernel(DType dtype, LoadedKernel kernel, gpu::Gpu& gpu)
      : dtype_(dtype), kernel_(std::move(kernel)), gpu_(&gpu) {}

  DType dtype_;
  LoadedKernel kernel_;
  gpu::Gpu* gpu_;
};

}  // namespace graphopt

#endif  // EXECUTOR_GPU_RANDOM_KERNEL_H_
