#include "kernels/gpu/cuda/driver.h"

#include "absl/base/no_destructor.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"

namespace graphopt::gpu {
namespace {

const Driver& Api() { return Driver::Get(); }

// The driver frees an event, a stream or a graph that is still in use once it is done.
template <typename Handle, auto kDestroy>
struct Owned {
  explicit Owned(CUcontext owner) : context(owner) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle != nullptr && Enter(context).ok()) (Api().*kDestroy)(handle);
  }

  CUcontext context;
  Handle handle = nullptr;
};

struct CudaEvent final : Event, Owned<CUevent, &Driver::cuEventDestroy> {
  using Owned::Owned;

  absl::Status Wait() override {
    RETURN_IF_ERROR(Enter(context));
    return Check(Api().cuEventSynchronize(handle), "waiting for the GPU");
  }
};

struct CudaGraph final : Recording, Owned<CUgraphExec, &Driver::cuGraphExecDestroy> {
  using Owned::Owned;

  absl::Status Replay(Stream& stream) override {
    ASSIGN_OR_RETURN(CUstream queue, Enter(stream));
    return Check(Api().cuGraphLaunch(handle, queue), "launching a graph");
  }
};

struct CudaStream final : Stream, Owned<CUstream, &Driver::cuStreamDestroy> {
  using Owned::Owned;

  absl::Status CopyIn(const void* from, Pointer to, size_t bytes) override {
    RETURN_IF_ERROR(Enter(context));
    return Check(Api().cuMemcpyHtoDAsync(to, from, bytes, handle), "copying to the GPU");
  }

  absl::Status CopyOut(Pointer from, void* to, size_t bytes) override {
    RETURN_IF_ERROR(Enter(context));
    return Check(Api().cuMemcpyDtoHAsync(to, from, bytes, handle), "copying from the GPU");
  }

  absl::StatusOr<std::unique_ptr<Event>> Record() override {
    RETURN_IF_ERROR(Enter(context));
    auto event = std::make_unique<CudaEvent>(context);
    RETURN_IF_ERROR(
        Check(Api().cuEventCreate(&event->handle, CU_EVENT_DISABLE_TIMING), "making an event"));
    RETURN_IF_ERROR(Check(Api().cuEventRecord(event->handle, handle), "recording an event"));
    return event;
  }

  absl::Status Follow(Event& event) override {
    RETURN_IF_ERROR(Enter(context));
    return Check(Api().cuStreamWaitEvent(handle, static_cast<CudaEvent&>(event).handle,
                                         CU_EVENT_WAIT_DEFAULT),
                 "ordering streams");
  }

  // The thread-local mode leaves other threads free to wait for their events. A capture must be
  // ended even if it has failed.
  absl::StatusOr<std::unique_ptr<Recording>> Capture(
      absl::FunctionRef<absl::Status()> launch) override {
    RETURN_IF_ERROR(Enter(context));
    RETURN_IF_ERROR(Check(Api().cuStreamBeginCapture(handle, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                          "beginning a capture"));
    absl::Status status = launch();
    Owned<CUgraph, &Driver::cuGraphDestroy> graph(context);
    status.Update(Check(Api().cuStreamEndCapture(handle, &graph.handle), "ending a capture"));
    RETURN_IF_ERROR(status);
    auto recording = std::make_unique<CudaGraph>(context);
    RETURN_IF_ERROR(Check(Api().cuGraphInstantiateWithFlags(&recording->handle, graph.handle, 0),
                          "instantiating a graph"));
    return recording;
  }
};

struct CudaModule final : Module, Owned<CUmodule, &Driver::cuModuleUnload> {
  using Owned::Owned;

  // The driver copies the one parameter before it returns, under capture too.
  absl::Status Launch(int kernel, Stream& stream, uint32_t blocks,
                      std::span<const Pointer> pointers,
                      std::span<const uint64_t> numbers) override {
    ASSIGN_OR_RETURN(CUstream queue, Enter(stream));
    absl::InlinedVector<uint64_t, 32> words(pointers.begin(), pointers.end());
    words.insert(words.end(), numbers.begin(), numbers.end());
    void* parameter = words.data();
    return Check(Api().cuLaunchKernel(functions[kernel], blocks, 1, 1, kThreadsInBlock, 1, 1,
                                      /*sharedMemBytes=*/0, queue, &parameter, nullptr),
                 "launching a kernel");
  }

  std::vector<CUfunction> functions;
};

}  // namespace

const Driver& Driver::Get() {
  static const absl::NoDestructor<Driver> kDriver;
  return *kDriver;
}

absl::Status Check(CUresult result, std::string_view what) {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* text = nullptr;
  Api().cuGetErrorString(result, &text);
  return {
      result == CUDA_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted
                                         : absl::StatusCode::kInternal,
      absl::StrCat("CUDA error ", result, " in ", what, ": ", text == nullptr ? "unknown" : text)};
}

absl::Status Enter(CUcontext context) {
  return Check(Api().cuCtxSetCurrent(context), "entering a context");
}

absl::StatusOr<std::unique_ptr<Stream>> NewCudaStream(CUcontext context) {
  RETURN_IF_ERROR(Enter(context));
  auto stream = std::make_unique<CudaStream>(context);
  RETURN_IF_ERROR(
      Check(Api().cuStreamCreate(&stream->handle, CU_STREAM_NON_BLOCKING), "making a stream"));
  return stream;
}

absl::StatusOr<CUstream> Enter(Stream& stream) {
  const auto& own = static_cast<CudaStream&>(stream);
  RETURN_IF_ERROR(Enter(own.context));
  return own.handle;
}

absl::StatusOr<std::unique_ptr<Module>> LoadCudaModule(CUcontext context, const std::string& code,
                                                       int kernels) {
  RETURN_IF_ERROR(Enter(context));
  auto module = std::make_unique<CudaModule>(context);
  RETURN_IF_ERROR(Check(Api().cuModuleLoadData(&module->handle, code.data()), "loading kernels"));
  module->functions.resize(kernels);
  for (int kernel = 0; kernel < kernels; ++kernel) {
    RETURN_IF_ERROR(Check(Api().cuModuleGetFunction(&module->functions[kernel], module->handle,
                                                    KernelName(kernel).c_str()),
                          "finding a kernel"));
  }
  return module;
}

}  // namespace graphopt::gpu
