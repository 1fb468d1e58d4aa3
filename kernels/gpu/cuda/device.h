#ifndef KERNELS_GPU_CUDA_DEVICE_H_
#define KERNELS_GPU_CUDA_DEVICE_H_

#include <memory>
#include <vector>

#include "kernels/gpu/device.h"

namespace graphopt::gpu {

// The machine's usable NVIDIA GPUs, or FAILED_PRECONDITION with the reason why there is none.
absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenCudaDevices();

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_CUDA_DEVICE_H_
