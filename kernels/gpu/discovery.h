#ifndef KERNELS_GPU_DISCOVERY_H_
#define KERNELS_GPU_DISCOVERY_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/gpu/device.h"

namespace graphopt::gpu {

// The GPUs that this binary uses, or FAILED_PRECONDITION with the reason why there is none. In the
// product they are CUDA's. Tests link another definition, so the product holds no test device.
absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenDevices();

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_DISCOVERY_H_
