#ifndef EXECUTOR_GPU_GPU_DIALECT_H_
#define EXECUTOR_GPU_GPU_DIALECT_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/jit/dialect.h"

namespace graphopt {

// Specializes ops by their formulas.
class GpuDialect final : public Dialect {
 public:
  GpuDialect(const Runtime& runtime, bool fast_math) : runtime_(runtime), fast_math_(fast_math) {}

  bool Lower(const StaticOp& op, StaticGraph& graph) const override;
  int CountUpdated(const Node& node) const override;
  absl::StatusOr<std::vector<int>> Update(const Node& node, std::span<const int> inputs,
                                          StaticGraph& graph) const override;

 private:
  const Runtime& runtime_;
  const bool fast_math_;
};

// Whether a GPU's program can hold the node, for some shapes at least.
bool CanCompileForGpu(const Node& node);

// How many of the node's first inputs are variables that such a program gives new values for.
int CountUpdatedOnGpu(const Node& node);

}  // namespace graphopt

#endif  // EXECUTOR_GPU_GPU_DIALECT_H_
