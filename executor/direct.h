#ifndef EXECUTOR_DIRECT_H_
#define EXECUTOR_DIRECT_H_

// Runs ops and functions without a session.

#include <memory>
#include <span>
#include <string_view>

#include "executor/session.h"
#include "graph/function.h"

namespace graphopt {

// One op, on tensors of any shapes. It keeps its kernel until they change, and serves one thread.
class EagerOp {
 public:
  static absl::StatusOr<std::unique_ptr<EagerOp>> Make(std::string_view op, AttrMap attrs,
                                                       std::span<const DType> inputs);
  virtual ~EagerOp() = default;

  virtual int num_outputs() const = 0;
  virtual absl::Status Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs) = 0;
};

// The body, optimized and planned. Its arguments are the feeds, and its results the fetches.
absl::StatusOr<std::shared_ptr<const Callable>> PlanFunction(FunctionBody body,
                                                             SessionOptions options);

}  // namespace graphopt

#endif  // EXECUTOR_DIRECT_H_
