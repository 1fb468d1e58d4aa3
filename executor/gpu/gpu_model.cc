#include "executor/gpu/gpu_model.h"

#include "graph/status_macros.h"

namespace graphopt {

void GpuModel::DeclareWeight(const std::shared_ptr<Buffer>& host) {
  const std::scoped_lock lock(mutex_);
  if (weights_.size() > 2 * kept_weights_) DropUnusedWeights();
  weights_.try_emplace(host.get(), Entry{host});
}

bool GpuModel::IsWeight(const Buffer& host) {
  const std::scoped_lock lock(mutex_);
  return weights_.contains(&host);
}

absl::StatusOr<std::shared_ptr<gpu::DeviceBuffer>> GpuModel::Weight(
    const std::shared_ptr<Buffer>& host, size_t bytes) {
  constexpr size_t kLargeWeightBytes = 1 << 20;
  const std::scoped_lock lock(mutex_);
  if (const auto known = weights_.find(host.get());
      known != weights_.end() && known->second.copy != nullptr)
    return known->second.copy;
  if (weights_.size() > 2 * kept_weights_ || bytes >= kLargeWeightBytes) DropUnusedWeights();
  ASSIGN_OR_RETURN(std::shared_ptr<gpu::DeviceBuffer> copy, gpu_.Upload(host->data(), bytes));
  weights_[host.get()] = {host, copy};
  return copy;
}

void GpuModel::DropUnusedWeights() {
  absl::erase_if(weights_, [](const auto& entry) { return entry.second.host.use_count() == 1; });
  kept_weights_ = weights_.size();
}

}  // namespace graphopt
