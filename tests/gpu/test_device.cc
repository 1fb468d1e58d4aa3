#include "tests/gpu/test_device.h"

#include <array>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graph/status_macros.h"
#include "kernels/gpu/cuda/compiler.h"
#include "kernels/thread_pool.h"
#include "tests/gpu/host_code.h"
#include "tests/gpu/plain_routines.h"

namespace graphopt::gpu {
namespace {

constexpr std::array kArchitectures = {80, 90};

using Work = std::function<absl::Status()>;

// Guards all test devices, as they share one block runner.
std::mutex machine_mutex;

// Blocks whose addresses are the host's with a high bit set, so that the host cannot read them.
class Memory {
 public:
  explicit Memory(int64_t capacity) : room_(capacity) {}

  absl::StatusOr<Pointer> Allocate(size_t bytes) {
    if (std::cmp_greater(bytes, room_))
      return absl::ResourceExhaustedError("the test device is out of memory");
    room_ -= static_cast<int64_t>(bytes);
    return Add(bytes, /*is_pinned=*/false);
  }

  Pinned Pin(size_t bytes) {
    const Pointer start = Add(bytes, /*is_pinned=*/true);
    return {blocks_.at(start).start, start};
  }

  void Free(Pointer start) { room_ += static_cast<int64_t>(blocks_.extract(start).mapped().bytes); }

  absl::StatusOr<char*> Reach(Pointer address, const Extent& extent,
                              bool must_be_pinned = false) const {
    if (const auto after = blocks_.upper_bound(address); after != blocks_.begin()) {
      const auto& [start, block] = *std::prev(after);
      const bool suits = address % extent.alignment == 0 && (block.is_pinned || !must_be_pinned);
      if (suits && address + extent.bytes <= start + block.bytes)
        return block.start + (address - start);
    }
    return absl::InternalError("work names memory that is freed, misaligned or not the device's");
  }

  absl::Status CheckIsPinned(const void* host, size_t bytes) const {
    return Reach(AddressOf(host), {bytes, 1}, true).status();
  }

  absl::Status CheckMargins(Pointer address) const {
    const Block& block = std::prev(blocks_.upper_bound(address))->second;
    auto is_intact = [](const char* margin) {
      return std::count(margin, margin + kBlockAlignment, kPoison) == kBlockAlignment;
    };
    const bool holds =
        is_intact(block.start - kBlockAlignment) && is_intact(block.start + block.bytes);
    return holds ? absl::OkStatus() : absl::InternalError("a kernel wrote outside its block");
  }

 private:
  static constexpr char kPoison = -1;

  struct Block {
    std::vector<char> storage;
    char* start = nullptr;
    size_t bytes = 0;
    bool is_pinned = false;
  };

  static Pointer AddressOf(const void* host) {
    return reinterpret_cast<Pointer>(host) | (Pointer{1} << 62);
  }

  Pointer Add(size_t bytes, bool is_pinned) {
    std::vector<char> storage(bytes + (3 * kBlockAlignment), kPoison);
    char* const start =
        &storage[(2 * kBlockAlignment) - (AddressOf(storage.data()) % kBlockAlignment)];
    return blocks_.emplace(AddressOf(start), Block{std::move(storage), start, bytes, is_pinned})
        .first->first;
  }

  int64_t room_;
  std::map<Pointer, Block> blocks_;
};

struct Machine {
  Memory memory;
  Tally& tally;
  absl::Status fault;  // The first. As on a real GPU, it stays.
};

struct Backlog {
  // Needs `machine_mutex`.
  void WorkUntil(int64_t count) {
    for (; done < count; ++done) {
      const Work work = std::move(pending.front());
      pending.pop_front();
      if (machine.fault.ok()) machine.fault.Update(work());
    }
  }

  Machine& machine;
  std::deque<Work> pending;
  int64_t done = 0;
};

struct TestEvent final : Event {
  explicit TestEvent(Backlog& of) : backlog(of), count(of.done + std::ssize(of.pending)) {}

  absl::Status Wait() override {
    const std::scoped_lock lock(machine_mutex);
    const ScopedFlushToZero flush;
    backlog.WorkUntil(count);
    return backlog.machine.fault;
  }

  Backlog& backlog;
  const int64_t count;
};

class TestStream final : public Stream {
 public:
  explicit TestStream(Machine& machine) : machine_(machine), backlog_{machine} {}

  absl::Status Launch(Work work) {
    if (captured_ != nullptr) {
      captured_->push_back(std::move(work));
      return absl::OkStatus();
    }
    ++machine_.tally.launches;
    return Add(std::move(work));
  }

  absl::Status CopyIn(const void* from, Pointer to, size_t bytes) override {
    ++machine_.tally.copies_in;
    return Add([=, &memory = machine_.memory]() -> absl::Status {
      ASSIGN_OR_RETURN(char* const target, memory.Reach(to, {bytes, 1}));
      std::memcpy(target, from, bytes);
      return memory.CheckIsPinned(from, bytes);
    });
  }

  absl::Status CopyOut(Pointer from, void* to, size_t bytes) override {
    ++machine_.tally.copies_out;
    return Add([=, &memory = machine_.memory]() -> absl::Status {
      ASSIGN_OR_RETURN(const char* const source, memory.Reach(from, {bytes, 1}));
      std::memcpy(to, source, bytes);
      return memory.CheckIsPinned(to, bytes);
    });
  }

  absl::StatusOr<std::unique_ptr<Event>> Record() override {
    const std::scoped_lock lock(machine_mutex);
    return std::make_unique<TestEvent>(backlog_);
  }

  absl::Status Follow(Event& event) override {
    const auto& awaited = static_cast<const TestEvent&>(event);
    return Add([&backlog = awaited.backlog, count = awaited.count] {
      backlog.WorkUntil(count);
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::unique_ptr<Recording>> Capture(
      absl::FunctionRef<absl::Status()> launch) override {
    auto recording = std::make_unique<TestRecording>();
    captured_ = &recording->launches;
    const absl::Status status = launch();
    captured_ = nullptr;
    RETURN_IF_ERROR(status);
    return recording;
  }

 private:
  struct TestRecording final : Recording {
    absl::Status Replay(Stream& stream) override {
      auto& target = static_cast<TestStream&>(stream);
      ++target.machine_.tally.replays;
      for (const Work& work : launches) RETURN_IF_ERROR(target.Launch(work));
      return absl::OkStatus();
    }

    std::vector<Work> launches;
  };

  absl::Status Add(Work work) {
    if (captured_ != nullptr) return absl::InternalError("a capture holds only launches");
    const std::scoped_lock lock(machine_mutex);
    backlog_.pending.push_back(std::move(work));
    return absl::OkStatus();
  }

  Machine& machine_;
  Backlog backlog_;
  std::vector<Work>* captured_ = nullptr;
};

class TestModule final : public Module {
 public:
  TestModule(Memory& memory, std::shared_ptr<HostCode> code)
      : memory_(memory), code_(std::move(code)) {}

  absl::Status Launch(int kernel, Stream& stream, uint32_t blocks,
                      std::span<const Pointer> pointers,
                      std::span<const uint64_t> numbers) override {
    if (blocks == 0) return absl::InternalError("a launch has no blocks");
    return static_cast<TestStream&>(stream).Launch(
        [&memory = memory_, code = std::weak_ptr(code_), function = code_->Find(KernelName(kernel)),
         blocks, pointers = std::vector(pointers.begin(), pointers.end()),
         numbers = std::vector(numbers.begin(), numbers.end())]() -> absl::Status {
          if (code.expired()) return absl::InternalError("a kernel has outlived its module");
          std::vector<uint64_t> words;
          for (const Pointer pointer : pointers) {
            ASSIGN_OR_RETURN(const char* const address, memory.Reach(pointer, {1, 1}));
            words.push_back(reinterpret_cast<uint64_t>(address));
          }
          words.insert(words.end(), numbers.begin(), numbers.end());
          RETURN_IF_ERROR(RunBlocks(function, blocks, words.data()));
          for (const Pointer pointer : pointers) RETURN_IF_ERROR(memory.CheckMargins(pointer));
          return absl::OkStatus();
        });
  }

 private:
  Memory& memory_;
  const std::shared_ptr<HostCode> code_;
};

// It spoils its scratch memory, so that what overlaps that goes wrong.
class TestRoutine final : public Routine {
 public:
  TestRoutine(Memory& memory, RoutineSpec spec) : memory_(memory), spec_(std::move(spec)) {}

  size_t scratch_bytes() const override { return kScratchBytes; }

  absl::Status Launch(Stream& stream, std::span<const Pointer> operands, Pointer scratch) override {
    return static_cast<TestStream&>(stream).Launch(
        [&memory = memory_, spec = spec_, operands = std::vector(operands.begin(), operands.end()),
         scratch]() -> absl::Status {
          ASSIGN_OR_RETURN(char* const spoilt,
                           memory.Reach(scratch, {kScratchBytes, kBlockAlignment}));
          std::memset(spoilt, -1, kScratchBytes);
          const std::vector<Extent> extents = ExtentsOf(spec);
          if (extents.size() != operands.size())
            return absl::InternalError("a routine has the wrong operands");
          std::vector<void*> addresses(operands.size());
          for (size_t i = 0; i < operands.size(); ++i) {
            ASSIGN_OR_RETURN(addresses[i], memory.Reach(operands[i], extents[i]));
          }
          RunRoutine(spec, addresses);
          return absl::OkStatus();
        });
  }

 private:
  static constexpr size_t kScratchBytes = 1000;

  Memory& memory_;
  const RoutineSpec spec_;
};

class TestDevice final : public Device {
 public:
  TestDevice(DeviceInfo info, Tally& tally)
      : info_(std::move(info)), machine_{Memory(info_.memory_bytes), tally} {}

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<Pointer> Allocate(size_t bytes) override {
    const std::scoped_lock lock(machine_mutex);
    ++machine_.tally.allocations;
    return machine_.memory.Allocate(bytes);
  }

  void Free(Pointer block) override {
    const std::scoped_lock lock(machine_mutex);
    machine_.memory.Free(block);
  }

  absl::StatusOr<Pinned> Pin(size_t bytes) override {
    const std::scoped_lock lock(machine_mutex);
    return machine_.memory.Pin(bytes);
  }

  absl::StatusOr<std::unique_ptr<Stream>> NewStream() override {
    return std::make_unique<TestStream>(machine_);
  }

  absl::StatusOr<std::string> Compile(const std::string& source, bool fast_math) override {
    ++machine_.tally.compilations;
    for (const int architecture : kArchitectures) {
      if (DescribeCompiler(architecture).ok())
        RETURN_IF_ERROR(Fault(CompileCuda(source, architecture, fast_math).status()));
    }
    absl::StatusOr<std::string> code = HostCode::Compile(source);
    RETURN_IF_ERROR(Fault(code.status()));
    return code;
  }

  absl::StatusOr<std::unique_ptr<Module>> Load(const std::string& code, int /*kernels*/) override {
    absl::StatusOr<std::unique_ptr<HostCode>> loaded = HostCode::Load(code);
    RETURN_IF_ERROR(Fault(loaded.status()));
    return std::make_unique<TestModule>(machine_.memory, *std::move(loaded));
  }

  absl::StatusOr<std::unique_ptr<Routine>> Prepare(const RoutineSpec& spec) override {
    RETURN_IF_ERROR(Fault(CheckRoutine(spec)));
    return std::make_unique<TestRoutine>(machine_.memory, spec);
  }

 private:
  // Keeps an error, which the CPU's taking over would otherwise hide.
  absl::Status Fault(absl::Status status) {
    const std::scoped_lock lock(machine_mutex);
    machine_.fault.Update(status);
    return status;
  }

  const DeviceInfo info_;
  Machine machine_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenTestDevice(Tally& tally, int64_t memory_bytes) {
  ASSIGN_OR_RETURN(std::string compiler, HostCode::DescribeCompiler());
  for (const int architecture : kArchitectures)
    compiler += DescribeCompiler(architecture).value_or("");
  return std::make_unique<TestDevice>(DeviceInfo{"the test device", memory_bytes, compiler}, tally);
}

}  // namespace graphopt::gpu
