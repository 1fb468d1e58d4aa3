#ifndef EXECUTOR_BUFFER_POOL_H_
#define EXECUTOR_BUFFER_POOL_H_

#include <map>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/tensor.h"

namespace graphopt {

// Recycles the buffers of one run after another, so that a steady run allocates none and touches
// no fresh page. It serves one run at a time.
class BufferPool {
 public:
  absl::StatusOr<std::shared_ptr<Buffer>> Take(size_t bytes);
  absl::Status TakeTensor(DType dtype, const Dims& dims, Tensor& tensor);

  // Keeps the buffer for a later Take, if nothing else holds it.
  void Give(std::shared_ptr<Buffer> buffer);

  // Takes back the results of earlier runs that their callers have dropped.
  void BeginRun();
  // Frees what this run had no use for, and remembers `results` for BeginRun.
  void EndRun(std::span<const Tensor> results);

 private:
  struct Idle {
    std::vector<std::shared_ptr<Buffer>> buffers;  // A stack: the top is likeliest to be in cache.
    size_t untouched = 0;                          // How many at the bottom this run never took.
    bool used = false;                             // By this run.
  };

  std::map<size_t, Idle> by_size_;
  std::vector<std::shared_ptr<Buffer>> lent_;
};

}  // namespace graphopt

#endif  // EXECUTOR_BUFFER_POOL_H_
