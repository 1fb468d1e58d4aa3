#include "executor/transfers.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "executor/recording.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

bool IsOn(const gpu::Gpu& gpu, const Tensor& tensor) {
  const gpu::DeviceBuffer* const buffer = gpu::DeviceBuffer::Of(tensor);
  return buffer != nullptr && &buffer->gpu() == &gpu;
}

void RecordCopy(const StepTimer& timer, Value value, std::string_view suffix, std::string op,
                const gpu::Gpu& gpu) {
  const std::string name = absl::StrCat(value.node->name(), "/_", value.port, suffix);
  timer.Record(RecordOf({.name = name, .op = std::move(op), .inputs = {value.name()}})).device =
      gpu.index();
}

}  // namespace

absl::StatusOr<Tensor> CopyToHost(const Tensor& tensor, Value value, Trace* trace) {
  gpu::DeviceBuffer* const buffer = gpu::DeviceBuffer::Of(tensor);
  const bool records = trace != nullptr && buffer != nullptr && !buffer->has_mirror();
  const StepTimer timer(trace);
  absl::StatusOr<Tensor> copy = OnHost(tensor);
  RETURN_IF_ERROR(value.node->Blame(copy.status()));
  if (records) RecordCopy(timer, value, "_to_host", "_CopyFromGpuToHost", buffer->gpu());
  return copy;
}

absl::StatusOr<Tensor> CopyToGpu(const Tensor& tensor, Value value, gpu::Gpu& gpu, Trace* trace) {
  if (IsOn(gpu, tensor) || tensor.size() == 0) return tensor;
  ASSIGN_OR_RETURN(const Tensor source, CopyToHost(tensor, value, trace));
  const StepTimer timer(trace);
  const auto copy = gpu.Upload(source.raw(), source.byte_size());
  RETURN_IF_ERROR(value.node->Blame(copy.status()));
  if (trace != nullptr) RecordCopy(timer, value, "_to_gpu", "_CopyFromHostToGpu", gpu);
  return Tensor(tensor.dtype(), tensor.dims(), *copy);
}

absl::StatusOr<Tensor> Transfers::ToGpu(const Tensor& tensor, Value value, GpuModel& gpu,
                                        Trace* trace) {
  if (IsOn(gpu.gpu(), tensor)) return tensor;
  if (gpu.IsWeight(*tensor.buffer())) {
    const auto weight = gpu.Weight(tensor.buffer(), tensor.byte_size());
    RETURN_IF_ERROR(value.node->Blame(weight.status()));
    return Tensor(tensor.dtype(), tensor.dims(), *weight);
  }
  if (uploads_.size() > 2 * kept_uploads_) {  // Or a loop would keep those of all its iterations.
    absl::erase_if(uploads_,
                   [](const auto& entry) { return entry.second.source.use_count() == 1; });
    kept_uploads_ = uploads_.size();
  }
  Upload& upload = uploads_[{tensor.buffer().get(), &gpu.gpu()}];
  if (!upload.copy.valid()) {
    upload.source = tensor.buffer();
    ASSIGN_OR_RETURN(upload.copy, CopyToGpu(tensor, value, gpu.gpu(), trace));
  }
  return upload.copy.Reshaped(tensor.dims());
}

absl::Status Transfers::WaitForWork() const {
  absl::Status status;
  for (gpu::Gpu* gpu : used_) status.Update(gpu->Wait());
  return status;
}

}  // namespace graphopt
