#ifndef EXECUTOR_GPU_GPU_MODEL_H_
#define EXECUTOR_GPU_GPU_MODEL_H_

#include <memory>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "executor/gpu/kernel_cache.h"
#include "kernels/gpu/gpu.h"

namespace graphopt {

// What all plans of a session share on one GPU. Thread-safe.
class GpuModel {
 public:
  GpuModel(gpu::Gpu& gpu, bool fast_math)
      : gpu_(gpu), fast_math_(fast_math), kernels_(gpu, fast_math) {}

  gpu::Gpu& gpu() const { return gpu_; }
  bool fast_math() const { return fast_math_; }
  KernelCache& kernels() { return kernels_; }

  // Says that `host` never changes, so that one copy serves all runs.
  void DeclareWeight(const std::shared_ptr<Buffer>& host);
  bool IsWeight(const Buffer& host);
  // The copy of the first `bytes` of a weight, which this declares. It is made when it is first
  // asked for, and goes some time after all else has dropped `host`.
  absl::StatusOr<std::shared_ptr<gpu::DeviceBuffer>> Weight(const std::shared_ptr<Buffer>& host,
                                                            size_t bytes);

 private:
  struct Entry {
    std::shared_ptr<Buffer> host;  // Held, so that it is put to no other use.
    std::shared_ptr<gpu::DeviceBuffer> copy;
  };

  void DropUnusedWeights();

  gpu::Gpu& gpu_;
  const bool fast_math_;
  KernelCache kernels_;
  std::mutex mutex_;
  absl::flat_hash_map<const Buffer*, Entry> weights_;
  size_t kept_weights_ = 0;
};

}  // namespace graphopt

#endif  // EXECUTOR_GPU_GPU_MODEL_H_
