#ifndef EXECUTOR_JIT_PROGRAM_H_
#define EXECUTOR_JIT_PROGRAM_H_

#include <span>
#include <vector>

#include "executor/buffer_pool.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// A cluster compiled for one set of input shapes: kernel calls over one arena. Thread-safe.
class Program {
 public:
  // What a run needs besides tensors, kept by the caller so that a run allocates nothing.
  struct Workspace {
    std::vector<char*> bases;
    std::vector<std::shared_ptr<Buffer>> results;
    std::vector<const void*> inputs;
    std::vector<void*> outputs;
  };

  // All calls of `schedule` have their kernels.
  Program(std::vector<Operand> inputs, Schedule schedule, ThreadPool& pool);

  bool Accepts(std::span<const Tensor* const> inputs) const;

  // Returns false if a kernel failed, or a check found inputs that the code is not right for.
  [[nodiscard]] bool Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                         BufferPool& buffers, Workspace& workspace) const;

 private:
  bool BindMemories(std::span<const Tensor* const> inputs, const Buffer& arena, BufferPool& buffers,
                    Workspace& workspace) const;
  bool RunCalls(Workspace& workspace) const;

  std::vector<Operand> inputs_;
  Schedule schedule_;
  size_t arena_bytes_;
  ThreadPool& pool_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_PROGRAM_H_
