#ifndef EXECUTOR_TRANSFERS_H_
#define EXECUTOR_TRANSFERS_H_

#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "executor/gpu/gpu_model.h"
#include "executor/trace.h"
#include "graph/graph.h"

namespace graphopt {

// The copies between devices in one run. A tensor is copied when a step first needs it elsewhere,
// as only the run shows where the results of branches, loops and declined ops are. Each copy is
// recorded in `trace`, if there is one, under the name of `value`.
class Transfers {
 public:
  // Weights go up once for all runs, and have no label.
  absl::StatusOr<Tensor> ToGpu(const Tensor& tensor, Value value, GpuModel& gpu, Trace* trace);
  // Says that the run has queued work there.
  void Use(gpu::Gpu& gpu) { used_.insert(&gpu); }
  absl::Status WaitForWork() const;

 private:
  struct Upload {
    std::shared_ptr<Buffer> source;  // Held, so that its elements stay as they are.
    Tensor copy;
  };

  absl::flat_hash_map<std::pair<const Buffer*, const gpu::Gpu*>, Upload> uploads_;
  size_t kept_uploads_ = 0;
  absl::flat_hash_set<gpu::Gpu*> used_;
};

absl::StatusOr<Tensor> CopyToHost(const Tensor& tensor, Value value, Trace* trace);
// Gives `tensor` itself if it is there, or has no elements.
absl::StatusOr<Tensor> CopyToGpu(const Tensor& tensor, Value value, gpu::Gpu& gpu, Trace* trace);

}  // namespace graphopt

#endif  // EXECUTOR_TRANSFERS_H_
