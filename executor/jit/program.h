#ifndef EXECUTOR_JIT_PROGRAM_H_
#define EXECUTOR_JIT_PROGRAM_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "executor/buffer_pool.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// A cluster compiled for one set of input shapes: kernel calls over one arena. Thread-safe.
class Program {
 public:
  // What a run needs besides tensors. The caller keeps it, so that a steady run allocates nothing
  // and works out few addresses.
  struct Workspace {
    uint64_t program = 0;  // The number of the one that it last served.
    const void* arena = nullptr;
    std::vector<void*> operands;
    std::vector<std::shared_ptr<Buffer>> results;
  };

  // All calls of `schedule` have their kernels.
  Program(std::vector<Operand> inputs, Schedule schedule, ThreadPool& pool);

  bool Accepts(std::span<const Tensor* const> inputs) const;
  // Returns false if a kernel failed, or a check found inputs that the code is not right for.
  [[nodiscard]] bool Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                         BufferPool& buffers, Workspace& workspace) const;

 private:
  // Its operands are the next ones: inputs, outputs, then the scratch memory if it has any.
  struct FlatCall {
    std::function<absl::Status(const KernelCall&)> run;
    int inputs;
    int outputs;
    bool has_scratch;
  };

  void BindFixedOperands(const Buffer& arena, Workspace& workspace) const;
  bool BindMovingOperands(std::span<const Tensor* const> inputs, BufferPool& buffers,
                          Workspace& workspace) const;
  bool RunCalls(const Workspace& workspace) const;

  const uint64_t number_;
  std::vector<Operand> inputs_;
  size_t arena_bytes_;
  std::vector<Memory> memories_;
  std::vector<View> results_;
  std::vector<FlatCall> calls_;
  std::vector<Address> operands_;
  std::vector<int> moving_;  // The operands that lie in inputs and results.
  std::vector<size_t> result_bytes_;
  ThreadPool& pool_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_PROGRAM_H_
