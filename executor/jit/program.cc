#include "executor/jit/program.h"

#include "executor/jit/arena.h"
#include "executor/operands.h"

namespace graphopt {

Program::Program(std::vector<Operand> inputs, Schedule schedule, ThreadPool& pool)
    : inputs_(std::move(inputs)),
      schedule_(std::move(schedule)),
      arena_bytes_(PlanArena(schedule_)),
      pool_(pool) {}

bool Program::Accepts(std::span<const Tensor* const> inputs) const {
  return Match(inputs_, inputs);
}

bool Program::Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                  BufferPool& buffers, Workspace& workspace) const {
  absl::StatusOr<std::shared_ptr<Buffer>> arena = buffers.Take(arena_bytes_);
  if (!arena.ok()) return false;
  const bool succeeded = BindMemories(inputs, **arena, buffers, workspace) && RunCalls(workspace);
  buffers.Give(*std::move(arena));
  for (size_t i = 0; succeeded && i < outputs.size(); ++i) {
    const View& view = schedule_.results[i];
    const Memory& memory = schedule_.memories[view.memory];
    const std::shared_ptr<Buffer>& own =
        memory.kind == Memory::Kind::kResult ? workspace.results[view.memory] : memory.constant;
    outputs[i] = Tensor(view.dtype, view.dims, own ? own : inputs[memory.position]->buffer());
  }
  for (const View& view : schedule_.results) workspace.results[view.memory].reset();
  return succeeded;
}

bool Program::BindMemories(std::span<const Tensor* const> inputs, const Buffer& arena,
                           BufferPool& buffers, Workspace& workspace) const {
  workspace.bases.resize(schedule_.memories.size());
  workspace.results.resize(schedule_.memories.size());
  for (size_t index = 0; index < schedule_.memories.size(); ++index) {
    const Memory& memory = schedule_.memories[index];
    void* base = nullptr;
    switch (memory.kind) {
      case Memory::Kind::kInput:
        base = inputs[memory.position]->raw();
        break;
      case Memory::Kind::kConstant:
        base = memory.constant->data();
        break;
      case Memory::Kind::kTemporary:
        base = static_cast<char*>(arena.data()) + memory.position;
        break;
      case Memory::Kind::kResult:
        workspace.results[index] = buffers.Take(memory.bytes).value_or(nullptr);
        if (workspace.results[index] == nullptr) return false;
        base = workspace.results[index]->data();
        break;
    }
    workspace.bases[index] = static_cast<char*>(base);
  }
  return true;
}

bool Program::RunCalls(Workspace& workspace) const {
  auto pointer = [&](const Address& at) { return workspace.bases[at.memory] + at.offset; };
  for (const Call& call : schedule_.calls) {
    workspace.inputs.clear();
    workspace.outputs.clear();
    for (const Address& address : call.inputs) workspace.inputs.push_back(pointer(address));
    for (const Address& address : call.outputs) workspace.outputs.push_back(pointer(address));
    void* const scratch = call.scratch >= 0 ? workspace.bases[call.scratch] : nullptr;
    if (!call.kernel.run({workspace.inputs, workspace.outputs, scratch, pool_}).ok()) return false;
  }
  return true;
}

}  // namespace graphopt
