#ifndef EXECUTOR_JIT_PROGRAM_H_
#define EXECUTOR_JIT_PROGRAM_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "executor/buffer_pool.h"
#include "executor/jit/static_graph.h"
#include "graph/tensor.h"

namespace graphopt {

// A cluster that is compiled for some device. Thread-safe.
class Compiled {
 public:
  virtual ~Compiled() = default;

  virtual const Members& members() const = 0;
  virtual bool Accepts(std::span<const Tensor* const> inputs) const = 0;
};

// One for the host.
class Program : public Compiled {
 public:
  // As in RunOptions. A long program asks it every few milliseconds, on any thread.
  using Interruption = std::function<absl::Status()>;

  // The addresses that a FixedProgram's calls get.
  struct Binding {
    uint64_t program = 0;  // The number of the one that it last served.
    const void* arena = nullptr;
    std::vector<void*> operands;
    std::vector<void*> inputs;
    std::vector<void*> results;
    const Interruption* interruption = nullptr;
  };

  // What a run needs besides tensors. The caller keeps it, so that a steady run allocates nothing
  // and works out few addresses.
  struct Workspace {
    std::vector<Binding> bindings;
    std::vector<std::shared_ptr<Buffer>> results;
    const Interruption* interruption = nullptr;
  };

  // Returns false if it was interrupted, a kernel failed, or a check found inputs that the code is
  // not right for.
  [[nodiscard]] virtual bool Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                                 BufferPool& buffers, Workspace& workspace) const = 0;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_PROGRAM_H_
