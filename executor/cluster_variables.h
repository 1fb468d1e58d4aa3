#ifndef EXECUTOR_CLUSTER_VARIABLES_H_
#define EXECUTOR_CLUSTER_VARIABLES_H_

#include <mutex>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "executor/buffer_pool.h"
#include "kernels/state/variable.h"

namespace graphopt {

// A program takes the values of variables in the place of their handles, and gives their new values
// as results. So it changes nothing until it has succeeded. One of these serves one run at a time.
class ClusterVariables {
 public:
  // `updated` is as in Region, and must outlive this.
  explicit ClusterVariables(std::span<const int> updated) : updated_(updated) {}

  // Calls `run` with values for the handles, and with room for the updates after the outputs. If it
  // succeeds, they are made. A cluster that updates holds all its variables' locks meanwhile.
  bool Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs, BufferPool& buffers,
           absl::FunctionRef<bool(std::span<const Tensor* const>, std::span<Tensor>)> run);

 private:
  bool FindVariables(std::span<const Tensor* const> inputs);
  bool Read();
  void Update(std::span<Tensor> values, BufferPool& buffers);

  std::span<const int> updated_;
  std::vector<Variable*> variables_;  // For each input, or null.
  std::vector<Variable*> sorted_;
  std::vector<std::unique_lock<std::mutex>> locks_;
  std::vector<Tensor> values_;
  std::vector<const Tensor*> inputs_;
  std::vector<Tensor> results_;
};

}  // namespace graphopt

#endif  // EXECUTOR_CLUSTER_VARIABLES_H_
