#ifndef EXECUTOR_GPU_KERNEL_CACHE_H_
#define EXECUTOR_GPU_KERNEL_CACHE_H_

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "executor/gpu/work.h"
#include "kernels/gpu/gpu.h"

namespace graphopt {

struct LoadedKernel {
  std::shared_ptr<gpu::Module> module;
  int number = 0;
};

// The kernels that are in use on one GPU. Equal bodies compile once, and their code is kept on disk
// as that of the host's loops is. Thread-safe.
class KernelCache {
 public:
  KernelCache(gpu::Gpu& gpu, bool fast_math) : gpu_(gpu), fast_math_(fast_math) {}

  // One for each source. Those that are new compile together.
  absl::StatusOr<std::vector<LoadedKernel>> Load(std::span<const KernelSource* const> sources);

 private:
  absl::StatusOr<std::shared_ptr<gpu::Module>> LoadModule(
      std::span<const KernelSource* const> sources);

  gpu::Gpu& gpu_;
  const bool fast_math_;
  std::mutex mutex_;
  std::map<std::string, std::pair<std::weak_ptr<gpu::Module>, int>> by_text_;
};

}  // namespace graphopt

#endif  // EXECUTOR_GPU_KERNEL_CACHE_H_
