#include "kernels/gpu/discovery.h"

#include "kernels/gpu/cuda/device.h"

namespace graphopt::gpu {

absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenDevices() { return OpenCudaDevices(); }

}  // namespace graphopt::gpu
