// What a build without the CUDA Toolkit has in the place of this folder.

#include "kernels/gpu/cuda/compiler.h"
#include "kernels/gpu/cuda/device.h"

namespace graphopt::gpu {
namespace {

absl::Status Absent() {
  return absl::FailedPreconditionError("this build is CPU-only, as it found no CUDA Toolkit");
}

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenCudaDevices() { return Absent(); }

absl::StatusOr<std::string> DescribeCompiler(int /*architecture*/) { return Absent(); }

absl::StatusOr<std::string> CompileCuda(const std::string& /*source*/, int /*architecture*/,
                                        bool /*fast_math*/) {
  return Absent();
}

}  // namespace graphopt::gpu
