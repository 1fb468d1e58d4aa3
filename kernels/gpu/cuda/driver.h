#ifndef KERNELS_GPU_CUDA_DRIVER_H_
#define KERNELS_GPU_CUDA_DRIVER_H_

#include <cuda.h>

#include <string_view>

#include "absl/status/status.h"
#include "kernels/gpu/cuda/shared_library.h"
#include "kernels/gpu/device.h"

namespace graphopt::gpu {

struct Driver {
  static const Driver& Get();

  SharedLibrary library{"libcuda.so.1"};
  GRAPHOPT_IMPORT(cuCtxSetCurrent);
  GRAPHOPT_IMPORT(cuDeviceGet);
  GRAPHOPT_IMPORT(cuDeviceGetAttribute);
  GRAPHOPT_IMPORT(cuDeviceGetCount);
  GRAPHOPT_IMPORT(cuDeviceGetName);
  GRAPHOPT_IMPORT(cuDevicePrimaryCtxRelease);
  GRAPHOPT_IMPORT(cuDevicePrimaryCtxRetain);
  GRAPHOPT_IMPORT(cuDeviceTotalMem);
  GRAPHOPT_IMPORT(cuDriverGetVersion);
  GRAPHOPT_IMPORT(cuEventCreate);
  GRAPHOPT_IMPORT(cuEventDestroy);
  GRAPHOPT_IMPORT(cuEventRecord);
  GRAPHOPT_IMPORT(cuEventSynchronize);
  GRAPHOPT_IMPORT(cuGetErrorString);
  GRAPHOPT_IMPORT(cuGraphDestroy);
  GRAPHOPT_IMPORT(cuGraphExecDestroy);
  GRAPHOPT_IMPORT(cuGraphInstantiateWithFlags);
  GRAPHOPT_IMPORT(cuGraphLaunch);
  GRAPHOPT_IMPORT(cuInit);
  GRAPHOPT_IMPORT(cuLaunchKernel);
  GRAPHOPT_IMPORT(cuMemAlloc);
  GRAPHOPT_IMPORT(cuMemFree);
  GRAPHOPT_IMPORT(cuMemFreeHost);
  GRAPHOPT_IMPORT(cuMemHostAlloc);
  GRAPHOPT_IMPORT(cuMemHostGetDevicePointer);
  GRAPHOPT_IMPORT(cuMemcpyDtoHAsync);
  GRAPHOPT_IMPORT(cuMemcpyHtoDAsync);
  GRAPHOPT_IMPORT(cuModuleGetFunction);
  GRAPHOPT_IMPORT(cuModuleLoadData);
  GRAPHOPT_IMPORT(cuModuleUnload);
  GRAPHOPT_IMPORT(cuStreamBeginCapture);
  GRAPHOPT_IMPORT(cuStreamCreate);
  GRAPHOPT_IMPORT(cuStreamDestroy);
  GRAPHOPT_IMPORT(cuStreamEndCapture);
  GRAPHOPT_IMPORT(cuStreamWaitEvent);
};

// RESOURCE_EXHAUSTED for a lack of memory, and INTERNAL for any other failure.
absl::Status Check(CUresult result, std::string_view what);

// Makes `context` this thread's. Any thread may run a step, so each entry point begins with this.
absl::Status Enter(CUcontext context);

absl::StatusOr<std::unique_ptr<Stream>> NewCudaStream(CUcontext context);

// Enters the context of a stream from NewCudaStream, and returns its handle.
absl::StatusOr<CUstream> Enter(Stream& stream);

absl::StatusOr<std::unique_ptr<Module>> LoadCudaModule(CUcontext context, const std::string& code,
                                                       int kernels);

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_CUDA_DRIVER_H_
