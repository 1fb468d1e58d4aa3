#ifndef KERNELS_GPU_GPU_H_
#define KERNELS_GPU_GPU_H_

#include <array>
#include <memory>
#include <mutex>
#include <set>

#include "graph/tensor.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/memory_pool.h"
#include "kernels/remote_buffer.h"

namespace graphopt::gpu {

class Gpu;

// A block of a GPU's pool. It may be dropped as soon as the work on it is queued.
class DeviceBuffer final : public RemoteBuffer {
 public:
  // Null for a tensor on the host.
  static DeviceBuffer* Of(const Tensor& tensor) {
    return static_cast<DeviceBuffer*>(RemoteBuffer::Of(tensor));
  }

  DeviceBuffer(Gpu& gpu, Pointer address, size_t size)
      : RemoteBuffer(size), gpu_(gpu), address_(address) {}
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  Gpu& gpu() const { return gpu_; }
  Pointer address() const { return address_; }

 private:
  absl::Status CopyToHost(void* destination) override;

  Gpu& gpu_;
  const Pointer address_;
};

// A device with its memory and streams. Uploads and kernels share one stream, which orders them and
// the reuse of memory. Downloads have another, so that later work does not wait for them.
// Thread-safe. It must outlive all that it made.
class Gpu {
 public:
  using Launch = absl::FunctionRef<absl::Status(Stream&)>;

  static absl::StatusOr<std::unique_ptr<Gpu>> Open(std::unique_ptr<Device> device, int index);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  int index() const { return index_; }
  const DeviceInfo& info() const { return device_->info(); }

  absl::StatusOr<std::shared_ptr<DeviceBuffer>> Allocate(size_t bytes);
  // The host's bytes are free again when it returns.
  absl::StatusOr<std::shared_ptr<DeviceBuffer>> Upload(const void* from, size_t bytes);

  // Queues work after all that was queued before.
  absl::Status Queue(Launch launch);
  // Gives `queue` the address of a word that its kernels set if they fail, waits for them, and says
  // whether all succeeded.
  absl::StatusOr<bool> QueueAndCheck(absl::FunctionRef<absl::Status(Pointer failed)> queue);
  absl::StatusOr<std::unique_ptr<Recording>> Capture(Launch launch);
  // Waits for all that was queued.
  absl::Status Wait();

  // As those of Device. A module waits for the queue when it is dropped.
  absl::StatusOr<std::string> Compile(const std::string& source, bool fast_math);
  absl::StatusOr<std::shared_ptr<Module>> Load(const std::string& code, int kernels);
  absl::StatusOr<std::unique_ptr<Routine>> Prepare(const RoutineSpec& spec);

 private:
  friend class DeviceBuffer;

  // Uploads fill one stage while the device empties the other.
  struct Stage {
    char* memory = nullptr;
    size_t used = 0;
    std::unique_ptr<Event> emptied;
  };

  Gpu(std::unique_ptr<Device> device, int index) : device_(std::move(device)), index_(index) {}

  absl::Status Start();
  absl::Status Download(Pointer from, char* to, size_t bytes);
  absl::StatusOr<std::unique_ptr<Event>> QueueDownload(Pointer from, size_t bytes);
  absl::StatusOr<int> TakeFlag();
  // These need `mutex_`.
  absl::Status SwapStages();
  absl::Status Drain();
  absl::Status FreeIdleBlocks();
  // Calls `attempt`, and once more with the idle blocks freed if it lacks memory.
  template <typename Attempt>
  auto WithRoom(const Attempt& attempt) -> decltype(attempt());

  const std::unique_ptr<Device> device_;
  const int index_;
  MemoryPool pool_;

  std::mutex mutex_;  // Held for calls to the device.
  std::unique_ptr<Stream> work_;
  std::unique_ptr<Stream> downloads_;
  std::unique_ptr<Stream> captures_;
  std::array<Stage, 2> stages_;
  Pinned flags_;
  std::set<int> idle_flags_;

  std::mutex landing_mutex_;  // Taken before `mutex_`.
  char* landing_ = nullptr;   // Where downloads arrive.
};

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_GPU_H_
