#include "executor/jit/program.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/jit/arena.h"
#include "executor/operands.h"

namespace graphopt {
namespace {

uint64_t NextNumber() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

Program::Program(std::vector<Operand> inputs, Schedule schedule, ThreadPool& pool)
    : number_(NextNumber()),
      inputs_(std::move(inputs)),
      arena_bytes_(PlanArena(schedule)),
      memories_(std::move(schedule.memories)),
      results_(std::move(schedule.results)),
      pool_(pool) {
  for (Memory& memory : memories_) {
    if (memory.kind != Memory::Kind::kResult) continue;
    memory.position = result_bytes_.size();
    result_bytes_.push_back(memory.bytes);
  }
  for (Call& call : schedule.calls) {
    calls_.push_back({std::move(call.kernel.run), static_cast<int>(call.inputs.size()),
                      static_cast<int>(call.outputs.size()), call.scratch >= 0});
    operands_.insert(operands_.end(), call.inputs.begin(), call.inputs.end());
    operands_.insert(operands_.end(), call.outputs.begin(), call.outputs.end());
    if (call.scratch >= 0) operands_.push_back({call.scratch, 0});
  }
  for (int index = 0; index < std::ssize(operands_); ++index) {
    const Memory::Kind kind = memories_[operands_[index].memory].kind;
    if (kind == Memory::Kind::kInput || kind == Memory::Kind::kResult) moving_.push_back(index);
  }
}

bool Program::Accepts(std::span<const Tensor* const> inputs) const {
  return Match(inputs_, inputs);
}

bool Program::Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                  BufferPool& buffers, Workspace& workspace) const {
  absl::StatusOr<std::shared_ptr<Buffer>> arena = buffers.Take(arena_bytes_);
  if (!arena.ok()) return false;
  if (workspace.program != number_ || workspace.arena != (*arena)->data())
    BindFixedOperands(**arena, workspace);
  const bool succeeded = BindMovingOperands(inputs, buffers, workspace) && RunCalls(workspace);
  buffers.Give(*std::move(arena));
  for (size_t i = 0; succeeded && i < outputs.size(); ++i) {
    const View& view = results_[i];
    const Memory& memory = memories_[view.memory];
    const std::shared_ptr<Buffer>& own =
        memory.kind == Memory::Kind::kResult ? workspace.results[memory.position] : memory.constant;
    outputs[i] = Tensor(view.dtype, view.dims, own ? own : inputs[memory.position]->buffer());
  }
  workspace.results.clear();
  return succeeded;
}

void Program::BindFixedOperands(const Buffer& arena, Workspace& workspace) const {
  workspace.program = number_;
  workspace.arena = arena.data();
  workspace.operands.resize(operands_.size());
  for (size_t index = 0; index < operands_.size(); ++index) {
    const Memory& memory = memories_[operands_[index].memory];
    if (memory.kind == Memory::Kind::kConstant) {
      workspace.operands[index] =
          static_cast<char*>(memory.constant->data()) + operands_[index].offset;
    } else if (memory.kind == Memory::Kind::kTemporary) {
      workspace.operands[index] =
          static_cast<char*>(arena.data()) + memory.position + operands_[index].offset;
    }
  }
}

bool Program::BindMovingOperands(std::span<const Tensor* const> inputs, BufferPool& buffers,
                                 Workspace& workspace) const {
  for (const size_t bytes : result_bytes_) {
    if (workspace.results.emplace_back(buffers.Take(bytes).value_or(nullptr)) == nullptr)
      return false;
  }
  for (const int index : moving_) {
    const Memory& memory = memories_[operands_[index].memory];
    void* const base = memory.kind == Memory::Kind::kInput
                           ? inputs[memory.position]->raw()
                           : workspace.results[memory.position]->data();
    workspace.operands[index] = static_cast<char*>(base) + operands_[index].offset;
  }
  return true;
}

bool Program::RunCalls(const Workspace& workspace) const {
  void* const* next = workspace.operands.data();
  for (const FlatCall& call : calls_) {
    const std::span<const void* const> inputs(next, call.inputs);
    const std::span<void* const> outputs(next + call.inputs, call.outputs);
    next += call.inputs + call.outputs;
    if (!call.run({inputs, outputs, call.has_scratch ? *next++ : nullptr, pool_}).ok())
      return false;
  }
  return true;
}

}  // namespace graphopt
