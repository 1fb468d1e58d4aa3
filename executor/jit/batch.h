#ifndef EXECUTOR_JIT_BATCH_H_
#define EXECUTOR_JIT_BATCH_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "executor/region.h"
#include "kernels/kernel.h"

namespace graphopt {

// In an operand's first size, for a batch of any size.
inline constexpr int64_t kAnyBatch = -1;

inline bool HasAnyBatch(const Operand& input) {
  return !input.dims.empty() && input.dims[0] == kAnyBatch;
}

// What is proven of a batch holds up to this size. It is prime.
inline constexpr int64_t kLargestBatch = 1000003;

// Puts kAnyBatch in the inputs that seem to hold a batch: the graph leaves their first size open,
// and they agree on it. Returns that size, or 0 if there are none.
int64_t OpenBatch(const Region& cluster, std::span<Operand> inputs);

// `inputs` with `size` for kAnyBatch.
std::vector<Operand> WithBatch(std::span<const Operand> inputs, int64_t size);

// The size of the batch if `inputs` are such as `open` describes, or else 0.
int64_t MatchBatch(std::span<const Operand> open, std::span<const Tensor* const> inputs);

// What a cluster does for each item of a batch.
struct ItemFacts {
  std::vector<Operand> outputs;  // For one item.
  int64_t multiplications = 0;
  int64_t bytes = 0;          // Of all tensors.
  int64_t largest_bytes = 0;  // Of one.
  // Of the weights and whatever else each run must read or compute anew.
  int64_t shared_elements = 0;
};

// Nothing unless the cluster treats each item on its own, so that a batch can run in parts.
std::optional<ItemFacts> ProveItemsIndependent(const Region& cluster, std::span<const Operand> open,
                                               const Runtime& runtime);

}  // namespace graphopt

#endif  // EXECUTOR_JIT_BATCH_H_
