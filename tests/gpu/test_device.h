#ifndef TESTS_GPU_TEST_DEVICE_H_
#define TESTS_GPU_TEST_DEVICE_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "kernels/gpu/device.h"

namespace graphopt::gpu {

// What a test device has been asked to do.
struct Tally {
  std::atomic<int64_t> launches = 0;  // Of kernels and routines, those of replays too.
  std::atomic<int64_t> replays = 0;
  std::atomic<int64_t> copies_in = 0;
  std::atomic<int64_t> copies_out = 0;
  std::atomic<int64_t> allocations = 0;
  std::atomic<int64_t> compilations = 0;
};

// A GPU made of the host. Its memory starts as NaN, and work is done only when something waits for
// it, so that a missing copy or wait gives wrong results. Work that names memory which is not the
// device's, or outlives its module, is an error of every later wait. Where there is NVRTC, all
// kernels must also compile for sm_80 and sm_90. `tally` must outlive it.
absl::StatusOr<std::unique_ptr<Device>> OpenTestDevice(Tally& tally,
                                                       int64_t memory_bytes = int64_t{8} << 30);

}  // namespace graphopt::gpu

#endif  // TESTS_GPU_TEST_DEVICE_H_
