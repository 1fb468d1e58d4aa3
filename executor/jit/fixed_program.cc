#include "executor/jit/fixed_program.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "executor/jit/arena.h"
#include "executor/operands.h"

namespace graphopt {
namespace {

constexpr int64_t kLeastSharedCost = 20000;
constexpr int64_t kCostBetweenPolls = 10'000'000;

uint64_t NextNumber() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

char* BaseOf(const Memory& memory, void* arena, const Program::Binding& binding) {
  if (memory.kind == Memory::Kind::kTemporary) return static_cast<char*>(arena) + memory.position;
  if (memory.kind == Memory::Kind::kConstant) return static_cast<char*>(memory.constant->data());
  return static_cast<char*>(
      (memory.kind == Memory::Kind::kInput ? binding.inputs : binding.results)[memory.position]);
}

}  // namespace

FixedProgram::FixedProgram(std::vector<Operand> inputs, Schedule schedule, ThreadPool& pool)
    : number_(NextNumber()),
      inputs_(std::move(inputs)),
      arena_bytes_(PlanArena(schedule)),
      memories_(std::move(schedule.memories)),
      results_(std::move(schedule.results)),
      sections_(std::move(schedule.sections)),
      members_(std::move(schedule.members)),
      pool_(pool) {
  for (Memory& memory : memories_) {
    if (memory.kind != Memory::Kind::kResult) continue;
    memory.position = result_bytes_.size();
    result_bytes_.push_back(memory.bytes);
  }
  int64_t cost_since_poll = 0;
  for (Call& call : schedule.calls) {
    FlatCall flat = {.first_operand = static_cast<int>(operands_.size()),
                     .inputs = static_cast<int>(call.inputs.size()),
                     .outputs = static_cast<int>(call.outputs.size()),
                     .has_scratch = call.scratch >= 0};
    cost_since_poll += call.cost;
    flat.polls = cost_since_poll > kCostBetweenPolls;
    if (flat.polls) cost_since_poll = 0;
    if (call.loop && call.cost < kLeastSharedCost) {
      flat.loop = call.code->function;
      flat.rows = call.loop->rows();
      flat.columns = call.loop->columns();
    }
    calls_.push_back(flat);
    kernels_.push_back(std::move(call.kernel));
    operands_.insert(operands_.end(), call.inputs.begin(), call.inputs.end());
    operands_.insert(operands_.end(), call.outputs.begin(), call.outputs.end());
    if (call.scratch >= 0) operands_.push_back({call.scratch, 0});
  }
  for (int index = 0; index < std::ssize(operands_); ++index) {
    const Memory::Kind kind = memories_[operands_[index].memory].kind;
    if (kind == Memory::Kind::kInput || kind == Memory::Kind::kResult) moving_.push_back(index);
  }
}

bool FixedProgram::Accepts(std::span<const Tensor* const> inputs) const {
  return Match(inputs_, inputs);
}

bool FixedProgram::Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                       BufferPool& buffers, Workspace& workspace) const {
  if (workspace.bindings.empty()) workspace.bindings.emplace_back();
  Binding& binding = workspace.bindings.front();
  binding.interruption = workspace.interruption;
  binding.inputs.resize(inputs.size());
  std::ranges::transform(inputs, binding.inputs.begin(), &Tensor::raw);
  std::shared_ptr<Buffer> arena = buffers.Take(arena_bytes_).value_or(nullptr);
  bool succeeded = arena != nullptr;
  binding.results.clear();
  for (const size_t bytes : result_bytes_) {
    const auto& result = workspace.results.emplace_back(buffers.Take(bytes).value_or(nullptr));
    succeeded = succeeded && result != nullptr;
    if (succeeded) binding.results.push_back(result->data());
  }
  succeeded = succeeded && RunBound(arena->data(), binding);
  buffers.Give(std::move(arena));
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

bool FixedProgram::RunInto(std::span<void* const> outputs, void* arena, Binding& binding) const {
  binding.results.resize(result_bytes_.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Memory& memory = memories_[results_[i].memory];
    if (memory.kind == Memory::Kind::kResult) binding.results[memory.position] = outputs[i];
  }
  if (!RunBound(arena, binding)) return false;
  // An output may be an input, a constant or another output.
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Memory& memory = memories_[results_[i].memory];
    const char* const source = BaseOf(memory, arena, binding);
    if (source != outputs[i]) std::memcpy(outputs[i], source, memory.bytes);
  }
  return true;
}

bool FixedProgram::RunBound(void* arena, Binding& binding) const {
  auto bind = [&](int index) {
    binding.operands[index] =
        BaseOf(memories_[operands_[index].memory], arena, binding) + operands_[index].offset;
  };
  if (binding.program == number_ && binding.arena == arena) {
    std::ranges::for_each(moving_, bind);
  } else {
    binding.program = number_;
    binding.arena = arena;
    binding.operands.resize(operands_.size());
    for (int index = 0; index < std::ssize(operands_); ++index) bind(index);
  }
  auto run_calls = [&](int begin, int end) { return RunCalls(begin, end, binding); };
  int next = 0;
  for (const Section& section : sections_) {
    if (!run_calls(next, section.begin()) || !RunSection(section, pool_, run_calls)) return false;
    next = section.end();
  }
  return run_calls(next, static_cast<int>(calls_.size()));
}

bool FixedProgram::RunCalls(int begin, int end, const Binding& binding) const {
  for (int index = begin; index < end; ++index) {
    const FlatCall& call = calls_[index];
    void* const* const inputs = &binding.operands[call.first_operand];
    void* const* const outputs = inputs + call.inputs;
    const bool succeeded =
        call.loop != nullptr
            ? call.loop(inputs, outputs, 0, call.rows, 0, call.columns)
            : kernels_[index]
                  .run({std::span(inputs, call.inputs), std::span(outputs, call.outputs),
                        call.has_scratch ? outputs[call.outputs] : nullptr, pool_})
                  .ok();
    if (!succeeded ||
        (call.polls && binding.interruption != nullptr && !(*binding.interruption)().ok()))
      return false;
  }
  return true;
}

}  // namespace graphopt
