#ifndef KERNELS_REMOTE_BUFFER_H_
#define KERNELS_REMOTE_BUFFER_H_

#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "graph/tensor.h"

namespace graphopt {

// Memory of a GPU. It has a size but no address on the host, so no CPU kernel can read it. Only a
// session that has GPUs makes such tensors, and never empty ones.
class RemoteBuffer : public Buffer {
 public:
  // Null for a tensor on the host, and for no tensor.
  static RemoteBuffer* Of(const Tensor& tensor) {
    Buffer* const buffer = tensor.buffer().get();
    const bool is_remote = buffer != nullptr && buffer->data() == nullptr && buffer->size() > 0;
    return is_remote ? static_cast<RemoteBuffer*>(buffer) : nullptr;
  }

  // The same bytes on the host. They are copied once, and kept with this buffer.
  absl::StatusOr<std::shared_ptr<Buffer>> Mirror();
  bool has_mirror();

 protected:
  explicit RemoteBuffer(size_t size) : Buffer(nullptr, size, [] {}) {}
  ~RemoteBuffer() = default;

 private:
  virtual absl::Status CopyToHost(void* destination) = 0;

  std::mutex mutex_;
  std::shared_ptr<Buffer> mirror_;
};

// `tensor` itself, or its mirror if it is remote.
absl::StatusOr<Tensor> OnHost(const Tensor& tensor);

}  // namespace graphopt

#endif  // KERNELS_REMOTE_BUFFER_H_
