#ifndef TESTS_GPU_HOST_CODE_H_
#define TESTS_GPU_HOST_CODE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "tests/gpu/block_runner.h"

namespace graphopt::gpu {

// Generated kernels as a shared library of the host, with traps for misaligned access and overflow.
class HostCode {
 public:
  // Names the compiler and the shim. FAILED_PRECONDITION if the build's compiler is not here.
  static absl::StatusOr<std::string> DescribeCompiler();
  static absl::StatusOr<std::string> Compile(const std::string& source);
  static absl::StatusOr<std::unique_ptr<HostCode>> Load(const std::string& code);

  HostCode(const HostCode&) = delete;
  HostCode& operator=(const HostCode&) = delete;
  ~HostCode();

  // Null if there is none.
  HostKernel Find(const std::string& name) const;

 private:
  explicit HostCode(void* library) : library_(library) {}

  void* library_;
};

}  // namespace graphopt::gpu

#endif  // TESTS_GPU_HOST_CODE_H_
