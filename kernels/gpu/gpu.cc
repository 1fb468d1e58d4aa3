#include "kernels/gpu/gpu.h"

#include <algorithm>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"

namespace graphopt::gpu {
namespace {

constexpr size_t kStageBytes = size_t{8} << 20;
constexpr int kFlags = 1024;

}  // namespace

DeviceBuffer::~DeviceBuffer() { gpu_.pool_.Give(address_, MemoryPool::BlockSize(size())); }

absl::Status DeviceBuffer::CopyToHost(void* destination) {
  return gpu_.Download(address_, static_cast<char*>(destination), size());
}

absl::StatusOr<std::unique_ptr<Gpu>> Gpu::Open(std::unique_ptr<Device> device, int index) {
  std::unique_ptr<Gpu> gpu(new Gpu(std::move(device), index));
  RETURN_IF_ERROR(gpu->Start());
  return gpu;
}

absl::Status Gpu::Start() {
  for (std::unique_ptr<Stream>* stream : {&work_, &downloads_, &captures_}) {
    ASSIGN_OR_RETURN(*stream, device_->NewStream());
  }
  for (char** memory : {&stages_[0].memory, &stages_[1].memory, &landing_}) {
    ASSIGN_OR_RETURN(const Pinned pinned, device_->Pin(kStageBytes));
    *memory = pinned.host;
  }
  ASSIGN_OR_RETURN(flags_, device_->Pin(kFlags * sizeof(int32_t)));
  for (int flag = 0; flag < kFlags; ++flag) idle_flags_.insert(flag);
  return absl::OkStatus();
}

Gpu::~Gpu() {
  if (work_ != nullptr) FreeIdleBlocks().IgnoreError();
}

template <typename Attempt>
auto Gpu::WithRoom(const Attempt& attempt) -> decltype(attempt()) {
  auto result = attempt();
  if (!absl::IsResourceExhausted(result.status())) return result;
  RETURN_IF_ERROR(FreeIdleBlocks());
  return attempt();
}

absl::StatusOr<std::shared_ptr<DeviceBuffer>> Gpu::Allocate(size_t bytes) {
  const size_t size = MemoryPool::BlockSize(bytes);
  if (const Pointer idle = pool_.Take(size))
    return std::make_shared<DeviceBuffer>(*this, idle, bytes);

  const std::scoped_lock lock(mutex_);
  if (pool_.IsBloated()) RETURN_IF_ERROR(FreeIdleBlocks());
  const absl::StatusOr<Pointer> block = WithRoom([&] { return device_->Allocate(size); });
  RETURN_IF_ERROR(WithContext(
      block.status(), absl::StrCat("GPU:", index_, " cannot give ", bytes, " bytes of memory")));
  pool_.Add(size);
  return std::make_shared<DeviceBuffer>(*this, *block, bytes);
}

// Each block became idle after its last work was queued, so draining after taking them suffices.
absl::Status Gpu::FreeIdleBlocks() {
  const std::vector<Pointer> blocks = pool_.TakeAll();
  RETURN_IF_ERROR(Drain());
  for (const Pointer block : blocks) device_->Free(block);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<DeviceBuffer>> Gpu::Upload(const void* from, size_t bytes) {
  ASSIGN_OR_RETURN(std::shared_ptr<DeviceBuffer> buffer, Allocate(bytes));
  for (size_t done = 0; done < bytes; done += kStageBytes) {
    const size_t piece = std::min(bytes - done, kStageBytes);
    const std::scoped_lock lock(mutex_);
    if (stages_[0].used + piece > kStageBytes) RETURN_IF_ERROR(SwapStages());
    char* const staged = stages_[0].memory + stages_[0].used;
    stages_[0].used += (piece + kBlockAlignment - 1) / kBlockAlignment * kBlockAlignment;
    std::memcpy(staged, static_cast<const char*>(from) + done, piece);
    RETURN_IF_ERROR(work_->CopyIn(staged, buffer->address() + done, piece));
  }
  return buffer;
}

absl::Status Gpu::SwapStages() {
  if (stages_[1].emptied != nullptr) RETURN_IF_ERROR(stages_[1].emptied->Wait());
  ASSIGN_OR_RETURN(stages_[0].emptied, work_->Record());
  stages_[1].used = 0;
  std::swap(stages_[0], stages_[1]);
  return absl::OkStatus();
}

absl::Status Gpu::Download(Pointer from, char* to, size_t bytes) {
  const std::scoped_lock lock(landing_mutex_);
  for (size_t done = 0; done < bytes; done += kStageBytes) {
    const size_t piece = std::min(bytes - done, kStageBytes);
    ASSIGN_OR_RETURN(const std::unique_ptr<Event> landed, QueueDownload(from + done, piece));
    RETURN_IF_ERROR(landed->Wait());
    std::memcpy(to + done, landing_, piece);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Event>> Gpu::QueueDownload(Pointer from, size_t bytes) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::unique_ptr<Event> written, work_->Record());
  RETURN_IF_ERROR(downloads_->Follow(*written));
  RETURN_IF_ERROR(downloads_->CopyOut(from, landing_, bytes));
  return downloads_->Record();
}

absl::Status Gpu::Queue(Launch launch) {
  const std::scoped_lock lock(mutex_);
  return launch(*work_);
}

// The lowest, so that a recording meets the same address again.
absl::StatusOr<int> Gpu::TakeFlag() {
  const std::scoped_lock lock(mutex_);
  if (!idle_flags_.empty()) return idle_flags_.extract(idle_flags_.begin()).value();
  return absl::ResourceExhaustedError(
      absl::StrCat("more than the limit of ", kFlags, " steps wait for GPU:", index_));
}

absl::StatusOr<bool> Gpu::QueueAndCheck(absl::FunctionRef<absl::Status(Pointer failed)> queue) {
  ASSIGN_OR_RETURN(const int flag, TakeFlag());
  const absl::Cleanup give_back = [&] {
    const std::scoped_lock lock(mutex_);
    idle_flags_.insert(flag);
  };
  volatile int32_t& failed = reinterpret_cast<int32_t*>(flags_.host)[flag];
  failed = 0;
  absl::Status status = queue(flags_.device + (flag * sizeof(int32_t)));
  status.Update(Wait());  // Also after an error, as some kernels may have been queued.
  RETURN_IF_ERROR(status);
  return failed == 0;
}

absl::StatusOr<std::unique_ptr<Recording>> Gpu::Capture(Launch launch) {
  const std::scoped_lock lock(mutex_);
  return captures_->Capture([&] { return launch(*captures_); });
}

absl::Status Gpu::Wait() {
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::unique_ptr<Event> done, work_->Record());
  lock.unlock();
  return done->Wait();
}

absl::Status Gpu::Drain() {
  ASSIGN_OR_RETURN(const std::unique_ptr<Event> done, work_->Record());
  return done->Wait();
}

absl::StatusOr<std::string> Gpu::Compile(const std::string& source, bool fast_math) {
  return device_->Compile(source, fast_math);
}

absl::StatusOr<std::shared_ptr<Module>> Gpu::Load(const std::string& code, int kernels) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(std::unique_ptr<Module> module,
                   WithRoom([&] { return device_->Load(code, kernels); }));
  return std::shared_ptr<Module>(module.release(), [this](const Module* unused) {
    const std::scoped_lock unloading(mutex_);
    Drain().IgnoreError();
    delete unused;
  });
}

absl::StatusOr<std::unique_ptr<Routine>> Gpu::Prepare(const RoutineSpec& spec) {
  const std::scoped_lock lock(mutex_);
  return WithRoom([&] { return device_->Prepare(spec); });
}

}  // namespace graphopt::gpu
