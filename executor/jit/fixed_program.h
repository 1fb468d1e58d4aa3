#ifndef EXECUTOR_JIT_FIXED_PROGRAM_H_
#define EXECUTOR_JIT_FIXED_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "executor/jit/llvm_compiler.h"
#include "executor/jit/program.h"
#include "executor/jit/schedule.h"

namespace graphopt {

// A cluster compiled for one set of input shapes: kernel calls over one arena.
class FixedProgram final : public Program {
 public:
  // All calls of `schedule` have their kernels.
  FixedProgram(std::vector<Operand> inputs, Schedule schedule, ThreadPool& pool);

  size_t arena_bytes() const { return arena_bytes_; }
  const Members& members() const override { return members_; }

  bool Accepts(std::span<const Tensor* const> inputs) const override;
  bool Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs, BufferPool& buffers,
           Workspace& workspace) const override;

  // The same on memory that the caller has. It has set the binding's inputs.
  [[nodiscard]] bool RunInto(std::span<void* const> outputs, void* arena, Binding& binding) const;

 private:
  // Its operands are its inputs, its outputs, then the scratch memory if it has any.
  struct FlatCall {
    LoopCode::Function loop;  // If set, a loop that is too small to share out.
    int64_t rows;
    int64_t columns;
    int first_operand;
    int inputs;
    int outputs;
    bool has_scratch;
    bool polls = false;  // For an interruption.
  };

  bool RunBound(void* arena, Binding& binding) const;
  bool RunCalls(int begin, int end, const Binding& binding) const;

  const uint64_t number_;
  std::vector<Operand> inputs_;
  size_t arena_bytes_;
  std::vector<Memory> memories_;
  std::vector<View> results_;
  std::vector<Section> sections_;
  Members members_;
  std::vector<FlatCall> calls_;
  std::vector<Kernel> kernels_;  // By call. They hold the loops' code too.
  std::vector<Address> operands_;
  std::vector<int> moving_;  // The operands that lie in inputs and results.
  std::vector<size_t> result_bytes_;
  ThreadPool& pool_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_FIXED_PROGRAM_H_
