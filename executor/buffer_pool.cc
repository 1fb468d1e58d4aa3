#include "executor/buffer_pool.h"

#include <algorithm>

#include "graph/status_macros.h"
#include "kernels/kernel.h"
#include "kernels/sole_owner.h"

namespace graphopt {

absl::StatusOr<std::shared_ptr<Buffer>> BufferPool::Take(size_t bytes) {
  bytes = AlignedSize(bytes);
  for (auto fit = by_size_.lower_bound(bytes); fit != by_size_.end() && fit->first <= 2 * bytes;
       ++fit) {
    Idle& idle = fit->second;
    if (idle.buffers.empty()) continue;
    std::shared_ptr<Buffer> buffer = std::move(idle.buffers.back());
    idle.buffers.pop_back();
    idle.untouched = std::min(idle.untouched, idle.buffers.size());
    idle.used = true;
    return buffer;
  }
  return Buffer::Allocate(bytes);
}

absl::Status BufferPool::TakeTensor(DType dtype, const Dims& dims, Tensor& tensor) {
  if (dtype == DType::kString) {
    ASSIGN_OR_RETURN(tensor, Tensor::Allocate(dtype, dims));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer, Take(ElementCount(dims) * SizeOf(dtype)));
  tensor = Tensor(dtype, dims, std::move(buffer));
  return absl::OkStatus();
}

void BufferPool::Give(std::shared_ptr<Buffer> buffer) {
  if (!IsSoleOwner(buffer) || !buffer->reusable()) return;
  Idle& idle = by_size_[buffer->size()];
  idle.buffers.push_back(std::move(buffer));
  idle.used = true;
}

void BufferPool::BeginRun() {
  for (std::shared_ptr<Buffer>& buffer : lent_) Give(std::move(buffer));
  lent_.clear();
  for (auto& [size, idle] : by_size_) {
    idle.untouched = idle.buffers.size();
    idle.used = false;
  }
}

void BufferPool::EndRun(std::span<const Tensor> results) {
  std::erase_if(by_size_, [](const auto& entry) { return !entry.second.used; });
  for (auto& [size, idle] : by_size_) {
    idle.buffers.erase(idle.buffers.begin(), idle.buffers.begin() + idle.untouched);
  }
  for (const Tensor& result : results) lent_.push_back(result.buffer());
}

}  // namespace graphopt
