#ifndef KERNELS_STATE_SLICES_H_
#define KERNELS_STATE_SLICES_H_

// From indices to the parts of a tensor that they name, for gathers, scatters and sparse updates.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/tensor.h"
#include "kernels/thread_pool.h"

namespace graphopt {

// Runs of equal length in a tensor, which are all in bounds.
struct Slices {
  static constexpr int64_t kSkipped = -1;

  std::vector<int64_t> starts;  // In elements, or kSkipped.
  int64_t length = 0;
  Dims dims;  // Of the tensor that has one after the other.
};

// Each index names a row of `params`, in the entry of the leading `batch_dims` axes that it has
// too.
absl::StatusOr<Slices> SlicesOfRows(const Dims& params, const Tensor& indices,
                                    int64_t batch_dims = 0);

// Each vector along the last axis of `indices` names a place in the leading axes of `params`. One
// that is out of range is an error, unless `skip_bad`.
absl::StatusOr<Slices> SlicesOfPlaces(const Dims& params, const Tensor& indices, bool skip_bad);

// None may be skipped.
absl::StatusOr<Tensor> GatherSlices(const Tensor& params, const Slices& slices, ThreadPool& pool);

}  // namespace graphopt

#endif  // KERNELS_STATE_SLICES_H_
