#ifndef KERNELS_GPU_DEVICE_H_
#define KERNELS_GPU_DEVICE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/gpu/routines.h"

namespace graphopt::gpu {

// An address in a device's memory.
using Pointer = uint64_t;

inline constexpr size_t kBlockAlignment = 256;  // Of allocations, and of scratch memory.
inline constexpr int kThreadsInBlock = 256;     // Of every generated kernel.

class Stream;

// A point in a stream. It may be dropped before it is reached.
class Event {
 public:
  virtual ~Event() = default;

  // Blocks until the work before it is done. Any thread may call this at any time.
  virtual absl::Status Wait() = 0;
};

// Launches that were captured with their addresses. It may be dropped while it runs.
class Recording {
 public:
  virtual ~Recording() = default;

  virtual absl::Status Replay(Stream& stream) = 0;
};

// Work in order. Calls return before it is done, and streams have no order among each other.
class Stream {
 public:
  virtual ~Stream() = default;

  // The host's side of a copy is pinned memory.
  virtual absl::Status CopyIn(const void* from, Pointer to, size_t bytes) = 0;
  virtual absl::Status CopyOut(Pointer from, void* to, size_t bytes) = 0;
  virtual absl::StatusOr<std::unique_ptr<Event>> Record() = 0;
  // Later work waits for the event.
  virtual absl::Status Follow(Event& event) = 0;
  // Runs nothing of what `launch` gives this stream, which must be kernels and routines only.
  virtual absl::StatusOr<std::unique_ptr<Recording>> Capture(
      absl::FunctionRef<absl::Status()> launch) = 0;
};

// Generated kernels. It must outlive their work and their recordings' work.
class Module {
 public:
  virtual ~Module() = default;

  // The kernel's words are the pointers and then the numbers.
  virtual absl::Status Launch(int kernel, Stream& stream, uint32_t blocks,
                              std::span<const Pointer> pointers,
                              std::span<const uint64_t> numbers) = 0;
};

// A call to a library, with its algorithm chosen.
class Routine {
 public:
  virtual ~Routine() = default;

  virtual size_t scratch_bytes() const = 0;
  virtual absl::Status Launch(Stream& stream, std::span<const Pointer> operands,
                              Pointer scratch) = 0;
};

// Host memory that copies and kernels can reach. It lasts as long as its device.
struct Pinned {
  char* host = nullptr;
  Pointer device = 0;
};

struct DeviceInfo {
  std::string description;
  int64_t memory_bytes = 0;
  std::string compiler;  // All that compiled code depends on besides its source.
};

// All that differs between a real GPU and the one in tests. Its caller makes one call at a time,
// on it or on what it made. Compiling, waiting, and dropping anything but a module are exempt.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  // RESOURCE_EXHAUSTED if there is no room.
  virtual absl::StatusOr<Pointer> Allocate(size_t bytes) = 0;
  // No work on the memory may be left.
  virtual void Free(Pointer block) = 0;
  virtual absl::StatusOr<Pinned> Pin(size_t bytes) = 0;

  virtual absl::StatusOr<std::unique_ptr<Stream>> NewStream() = 0;

  virtual absl::StatusOr<std::string> Compile(const std::string& source, bool fast_math) = 0;
  // The code has kernels named by `KernelName`, from 0 up to `kernels`.
  virtual absl::StatusOr<std::unique_ptr<Module>> Load(const std::string& code, int kernels) = 0;
  // UNIMPLEMENTED if the library has no algorithm for it.
  virtual absl::StatusOr<std::unique_ptr<Routine>> Prepare(const RoutineSpec& spec) = 0;
};

inline std::string KernelName(int number) { return "kernel_" + std::to_string(number); }

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_DEVICE_H_
