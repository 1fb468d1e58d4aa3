#include "kernels/gpu/cuda/device.h"

#include <glog/logging.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "kernels/gpu/cuda/compiler.h"
#include "kernels/gpu/cuda/driver.h"
#include "kernels/gpu/cuda/libraries.h"

namespace graphopt::gpu {
namespace {

const Driver& Api() { return Driver::Get(); }

// It uses the primary context, which is the one that the libraries' own runtime finds.
class CudaDevice final : public Device {
 public:
  CudaDevice() = default;
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;

  ~CudaDevice() override {
    if (context_ == nullptr) return;
    Enter(context_).IgnoreError();
    blas_.reset();
    dnn_.reset();
    for (void* memory : pinned_) Api().cuMemFreeHost(memory);
    Api().cuDevicePrimaryCtxRelease(device_);
  }

  absl::Status Open(int ordinal) {
    RETURN_IF_ERROR(Check(Api().cuDeviceGet(&device_, ordinal), "finding a device"));
    ASSIGN_OR_RETURN(const int major, Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
    ASSIGN_OR_RETURN(const int minor, Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    architecture_ = (10 * major) + minor;
    ASSIGN_OR_RETURN(info_.compiler, DescribeCompiler(architecture_));

    std::array<char, 256> name = {};
    size_t bytes = 0;
    RETURN_IF_ERROR(
        Check(Api().cuDeviceGetName(name.data(), name.size() - 1, device_), "naming a device"));
    RETURN_IF_ERROR(Check(Api().cuDeviceTotalMem(&bytes, device_), "sizing a device"));
    info_.description =
        absl::StrCat("name: ", name.data(), ", compute capability: ", major, ".", minor);
    info_.memory_bytes = static_cast<int64_t>(bytes);
    return Check(Api().cuDevicePrimaryCtxRetain(&context_, device_), "making a context");
  }

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<Pointer> Allocate(size_t bytes) override {
    RETURN_IF_ERROR(Enter(context_));
    CUdeviceptr block = 0;
    RETURN_IF_ERROR(Check(Api().cuMemAlloc(&block, bytes), "allocating"));
    return block;
  }

  void Free(Pointer block) override {
    if (Enter(context_).ok()) Api().cuMemFree(block);
  }

  absl::StatusOr<Pinned> Pin(size_t bytes) override {
    RETURN_IF_ERROR(Enter(context_));
    void* host = nullptr;
    RETURN_IF_ERROR(
        Check(Api().cuMemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "pinning memory"));
    pinned_.push_back(host);
    CUdeviceptr mapped = 0;
    RETURN_IF_ERROR(Check(Api().cuMemHostGetDevicePointer(&mapped, host, 0), "mapping memory"));
    return Pinned{static_cast<char*>(host), mapped};
  }

  absl::StatusOr<std::unique_ptr<Stream>> NewStream() override { return NewCudaStream(context_); }

  absl::StatusOr<std::string> Compile(const std::string& source, bool fast_math) override {
    return CompileCuda(source, architecture_, fast_math);
  }

  absl::StatusOr<std::unique_ptr<Module>> Load(const std::string& code, int kernels) override {
    return LoadCudaModule(context_, code, kernels);
  }

  absl::StatusOr<std::unique_ptr<Routine>> Prepare(const RoutineSpec& spec) override {
    RETURN_IF_ERROR(Enter(context_));
    if (const auto* gemm = std::get_if<Gemm>(&spec)) return PrepareBy(blas_, *gemm);
    if (const auto* pool = std::get_if<Pool>(&spec)) return PrepareBy(dnn_, *pool);
    return PrepareBy(dnn_, std::get<Correlation>(spec));
  }

 private:
  template <typename Library>
  static absl::StatusOr<std::unique_ptr<Routine>> PrepareBy(std::unique_ptr<Library>& library,
                                                            const auto& spec) {
    if (library == nullptr) {
      absl::StatusOr<std::unique_ptr<Library>> opened = Library::Open();
      if (!opened.ok()) return absl::UnavailableError(opened.status().message());
      library = *std::move(opened);
    }
    return library->Prepare(spec);
  }

  absl::StatusOr<int> Attribute(CUdevice_attribute attribute) const {
    int value = 0;
    RETURN_IF_ERROR(
        Check(Api().cuDeviceGetAttribute(&value, attribute, device_), "asking a device"));
    return value;
  }

  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  int architecture_ = 0;
  DeviceInfo info_;
  std::vector<void*> pinned_;
  std::unique_ptr<Blas> blas_;
  std::unique_ptr<Dnn> dnn_;
};

absl::StatusOr<int> CountDevices() {
  constexpr int kLeastVersion = 13000;
  RETURN_IF_ERROR(WithContext(Api().library.status(), "there is no NVIDIA driver for CUDA 13"));
  int version = 0;
  RETURN_IF_ERROR(Check(Api().cuDriverGetVersion(&version), "asking the driver's version"));
  if (version < kLeastVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("the NVIDIA driver is for CUDA ", version / 1000, ", not 13"));
  }
  RETURN_IF_ERROR(Check(Api().cuInit(0), "starting the driver"));
  int count = 0;
  RETURN_IF_ERROR(Check(Api().cuDeviceGetCount(&count), "counting devices"));
  return count;
}

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenCudaDevices() {
  const absl::StatusOr<int> count = CountDevices();
  absl::Status obstacle = count.status();
  std::vector<std::unique_ptr<Device>> devices;
  for (int ordinal = 0; ordinal < count.value_or(0); ++ordinal) {
    auto device = std::make_unique<CudaDevice>();
    if (const absl::Status opened = device->Open(ordinal); opened.ok()) {
      devices.push_back(std::move(device));
    } else {
      obstacle = WithContext(opened, absl::StrCat("CUDA device ", ordinal, " cannot be used"));
      LOG(WARNING) << obstacle.message();
    }
  }
  if (!devices.empty()) return devices;
  return absl::FailedPreconditionError(obstacle.ok() ? "the driver sees no GPU"
                                                     : obstacle.message());
}

}  // namespace graphopt::gpu
