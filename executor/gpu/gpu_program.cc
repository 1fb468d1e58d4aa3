#include "executor/gpu/gpu_program.h"

#include <glog/logging.h>

#include <algorithm>
#include <string>
#include <variant>

#include "executor/gpu/gpu_calls.h"
#include "executor/gpu/gpu_dialect.h"
#include "executor/jit/arena.h"
#include "executor/jit/specialize.h"
#include "executor/operands.h"
#include "graph/device_name.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

enum Place { kArena, kFailed, kFirstInput };

size_t BlockAligned(size_t bytes) {
  return (bytes + gpu::kBlockAlignment - 1) / gpu::kBlockAlignment * gpu::kBlockAlignment;
}

// Placement has not seen the nodes of a loop's body.
absl::Status CheckMembersMayRunOn(int gpu, const Members& members) {
  for (const Node* node : members.nodes) {
    const absl::StatusOr<DeviceWish> wish = DeviceWish::Parse(node->device);
    if (!wish.ok() || !wish->Admits(gpu))
      return node->Blame(absl::UnimplementedError("it asks for another device"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const GpuProgram>> GpuProgram::Compile(
    const Region& cluster, std::span<const Operand> inputs, const Runtime& runtime,
    GpuModel& model) {
  const GpuDialect dialect(runtime, model.fast_math());
  ASSIGN_OR_RETURN(StaticGraph graph, Specialize(cluster, inputs, runtime, &dialect));
  RETURN_IF_ERROR(CheckMembersMayRunOn(model.gpu().index(), graph.members));
  ASSIGN_OR_RETURN(Schedule schedule, ScheduleForGpu(std::move(graph), runtime, model.fast_math()));
  auto program = std::make_shared<GpuProgram>(std::vector(inputs.begin(), inputs.end()), model);
  RETURN_IF_ERROR(program->Prepare(schedule));
  program->PlanMemory(std::move(schedule));
  return program;
}

absl::Status GpuProgram::Prepare(Schedule& schedule) {
  std::vector<const KernelSource*> sources;
  for (Call& call : schedule.calls) {
    Launch& launch = launches_.emplace_back(call.inputs, call.gpu_work);
    launch.operands.insert(launch.operands.end(), call.outputs.begin(), call.outputs.end());
    if (const auto* source = std::get_if<KernelSource>(&launch.work->what)) {
      sources.push_back(source);
      can_fail_ |= source->can_fail;
      continue;
    }
    const auto& spec = std::get<gpu::RoutineSpec>(launch.work->what);
    std::unique_ptr<gpu::Routine>& routine = routines_[spec];
    if (routine == nullptr) {
      ASSIGN_OR_RETURN(routine, model_.gpu().Prepare(spec));
    }
    launch.routine = routine.get();
    if (routine->scratch_bytes() > 0)
      launch.scratch = call.scratch = schedule.AddMemory({.bytes = routine->scratch_bytes()});
  }
  ASSIGN_OR_RETURN(const std::vector<LoadedKernel> kernels, model_.kernels().Load(sources));
  auto next = kernels.begin();
  for (Launch& launch : launches_) {
    if (launch.routine == nullptr) launch.kernel = *next++;
  }
  return absl::OkStatus();
}

void GpuProgram::PlanMemory(Schedule schedule) {
  for (Memory& memory : schedule.memories) {
    if (memory.kind == Memory::Kind::kTemporary) memory.bytes = BlockAligned(memory.bytes);
    if (memory.kind != Memory::Kind::kResult) continue;
    memory.position = result_bytes_.size();
    result_bytes_.push_back(memory.bytes);
  }
  arena_bytes_ = PlanArena(schedule);
  memories_ = std::move(schedule.memories);
  results_ = std::move(schedule.results);
  members_ = std::move(schedule.members);
  for (const Launch& launch : launches_) {
    for (const Address& operand : launch.operands) {
      const Memory& memory = memories_[operand.memory];
      if (memory.kind == Memory::Kind::kInput) reads_[memory.position] = true;
      if (memory.kind == Memory::Kind::kConstant) read_constants_.insert(operand.memory);
    }
  }
  // A constant result may be read by a later step on the GPU. A shape is not worth keeping there.
  for (const View& result : results_) {
    const Memory& memory = memories_[result.memory];
    if (memory.kind == Memory::Kind::kConstant && !IsIndex(result.dtype))
      model_.DeclareWeight(memory.constant);
  }
}

bool GpuProgram::Accepts(std::span<const Tensor* const> inputs) const {
  return Match(inputs_, inputs);
}

// Large constants are the model's weights. The small ones share a block.
absl::Status GpuProgram::UploadConstants() const {
  const std::scoped_lock lock(mutex_);
  if (!constant_addresses_.empty()) return absl::OkStatus();
  std::vector<std::shared_ptr<gpu::DeviceBuffer>> blocks;
  std::vector<gpu::Pointer> addresses(memories_.size());
  std::string packed;
  std::vector<int> small;
  for (const int number : read_constants_) {
    const Memory& memory = memories_[number];
    if (memory.bytes > gpu::kBlockAlignment) {
      ASSIGN_OR_RETURN(blocks.emplace_back(), model_.Weight(memory.constant, memory.bytes));
      addresses[number] = blocks.back()->address();
      continue;
    }
    small.push_back(number);
    addresses[number] = packed.size();
    packed.append(static_cast<const char*>(memory.constant->data()), memory.bytes);
    packed.resize(BlockAligned(packed.size()));
  }
  if (!small.empty()) {
    ASSIGN_OR_RETURN(blocks.emplace_back(), model_.gpu().Upload(packed.data(), packed.size()));
    for (const int number : small) addresses[number] += blocks.back()->address();
  }
  constant_blocks_ = std::move(blocks);
  constant_addresses_ = std::move(addresses);
  return absl::OkStatus();
}

gpu::Pointer GpuProgram::Locate(const Address& address, const Places& places) const {
  const Memory& memory = memories_[address.memory];
  if (memory.kind == Memory::Kind::kTemporary)
    return places[kArena] + memory.position + address.offset;
  if (memory.kind == Memory::Kind::kConstant)
    return constant_addresses_[address.memory] + address.offset;
  const size_t first = kFirstInput + (memory.kind == Memory::Kind::kResult ? inputs_.size() : 0);
  return places[first + memory.position] + address.offset;
}

absl::Status GpuProgram::LaunchAll(gpu::Stream& stream, const Places& places) const {
  std::vector<gpu::Pointer> pointers;
  for (const Launch& launch : launches_) {
    pointers.clear();
    for (const Address& operand : launch.operands) pointers.push_back(Locate(operand, places));
    if (launch.routine != nullptr) {
      RETURN_IF_ERROR(launch.routine->Launch(
          stream, pointers, launch.scratch < 0 ? 0 : Locate({launch.scratch, 0}, places)));
      continue;
    }
    const auto& source = std::get<KernelSource>(launch.work->what);
    if (source.can_fail) pointers.push_back(places[kFailed]);
    RETURN_IF_ERROR(launch.kernel.module->Launch(launch.kernel.number, stream, source.blocks,
                                                 pointers, source.numbers));
  }
  return absl::OkStatus();
}

// A recording holds addresses. The pool gives a steady step the same ones again, or two sets in
// turn where variables are updated. The run before has let the libraries set themselves up, which
// they may not do during a capture.
std::shared_ptr<gpu::Recording> GpuProgram::FindRecording(const Places& places) const {
  constexpr size_t kFewestLaunches = 4;
  constexpr size_t kMostReplays = 8;
  if (launches_.size() < kFewestLaunches) return nullptr;
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(replays_, places, &Replay::places);
  if (known == replays_.end()) {
    if (replays_.size() == kMostReplays) replays_.pop_back();
    return replays_.emplace_front(places).recording;
  }
  replays_.splice(replays_.begin(), replays_, known);
  if (known->recording == nullptr && can_capture_) {
    auto captured =
        model_.gpu().Capture([&](gpu::Stream& stream) { return LaunchAll(stream, places); });
    can_capture_ = captured.ok();
    LOG_IF(WARNING, !can_capture_) << "A program runs without a CUDA graph: " << captured.status();
    if (can_capture_) known->recording = *std::move(captured);
  }
  return known->recording;
}

absl::Status GpuProgram::Queue(const Places& places) const {
  const std::shared_ptr<gpu::Recording> recording = FindRecording(places);
  return model_.gpu().Queue([&](gpu::Stream& stream) {
    return recording != nullptr ? recording->Replay(stream) : LaunchAll(stream, places);
  });
}

absl::Status GpuProgram::Run(std::span<const Tensor* const> inputs,
                             std::span<Tensor> outputs) const {
  RETURN_IF_ERROR(UploadConstants());
  gpu::Gpu& gpu = model_.gpu();
  Places places(kFirstInput + inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (reads_[i]) places[kFirstInput + i] = gpu::DeviceBuffer::Of(*inputs[i])->address();
  }
  std::shared_ptr<gpu::DeviceBuffer> arena;
  if (arena_bytes_ > 0) {
    ASSIGN_OR_RETURN(arena, gpu.Allocate(arena_bytes_));
    places[kArena] = arena->address();
  }
  std::vector<std::shared_ptr<gpu::DeviceBuffer>> made;
  for (const size_t bytes : result_bytes_) {
    ASSIGN_OR_RETURN(made.emplace_back(), gpu.Allocate(bytes));
    places.push_back(made.back()->address());
  }

  if (can_fail_) {
    ASSIGN_OR_RETURN(const bool succeeded, gpu.QueueAndCheck([&](gpu::Pointer failed) {
      places[kFailed] = failed;
      return Queue(places);
    }));
    if (!succeeded) return absl::AbortedError("a check failed");
  } else {
    RETURN_IF_ERROR(Queue(places));
  }

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Memory& memory = memories_[results_[i].memory];
    const std::shared_ptr<Buffer> own =
        memory.kind == Memory::Kind::kResult ? made[memory.position] : memory.constant;
    outputs[i] =
        Tensor(results_[i].dtype, results_[i].dims, own ? own : inputs[memory.position]->buffer());
  }
  return absl::OkStatus();
}

}  // namespace graphopt
