#ifndef KERNELS_GPU_CUDA_LIBRARIES_H_
#define KERNELS_GPU_CUDA_LIBRARIES_H_

#include <memory>

#include "kernels/gpu/device.h"

namespace graphopt::gpu {

// cuBLASLt and cuDNN. Each is opened when a routine first needs it, in the context that is current.
// One object serves one context, and must outlive its routines.

class Blas {
 public:
  static absl::StatusOr<std::unique_ptr<Blas>> Open();
  virtual ~Blas() = default;

  virtual absl::StatusOr<std::unique_ptr<Routine>> Prepare(const Gemm& gemm) = 0;
};

class Dnn {
 public:
  static absl::StatusOr<std::unique_ptr<Dnn>> Open();
  virtual ~Dnn() = default;

  virtual absl::StatusOr<std::unique_ptr<Routine>> Prepare(const Correlation& correlation) = 0;
  virtual absl::StatusOr<std::unique_ptr<Routine>> Prepare(const Pool& pool) = 0;
};

// The factors 1 and 0, which both libraries take as f64 for f64 and as f32 for all other floats.
inline const void* Factor(DType dtype, int value) {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  return dtype == DType::kDouble ? static_cast<const void*>(&kDoubles[value]) : &kFloats[value];
}

inline void* AsAddress(Pointer pointer) {
  return reinterpret_cast<void*>(pointer);  // NOLINT(performance-no-int-to-ptr)
}

// Owns a handle. `kDestroy` is the member of `kApi()` that frees it.
template <typename Handle, auto kApi, auto kDestroy>
struct LibraryHandle {
  LibraryHandle() = default;
  LibraryHandle(const LibraryHandle&) = delete;
  LibraryHandle& operator=(const LibraryHandle&) = delete;
  ~LibraryHandle() {
    if (handle != nullptr) (kApi().*kDestroy)(handle);
  }

  Handle handle = nullptr;
};

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_CUDA_LIBRARIES_H_
