#include "kernels/remote_buffer.h"

#include "graph/status_macros.h"

namespace graphopt {

absl::StatusOr<std::shared_ptr<Buffer>> RemoteBuffer::Mirror() {
  const std::scoped_lock lock(mutex_);
  if (mirror_ != nullptr) return mirror_;
  ASSIGN_OR_RETURN(std::shared_ptr<Buffer> copy, Buffer::Allocate(size()));
  RETURN_IF_ERROR(CopyToHost(copy->data()));
  return mirror_ = std::move(copy);
}

bool RemoteBuffer::has_mirror() {
  const std::scoped_lock lock(mutex_);
  return mirror_ != nullptr;
}

absl::StatusOr<Tensor> OnHost(const Tensor& tensor) {
  RemoteBuffer* const remote = RemoteBuffer::Of(tensor);
  if (remote == nullptr) return tensor;
  ASSIGN_OR_RETURN(std::shared_ptr<Buffer> mirror, remote->Mirror());
  return Tensor(tensor.dtype(), tensor.dims(), std::move(mirror));
}

}  // namespace graphopt
