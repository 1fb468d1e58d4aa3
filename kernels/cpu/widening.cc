#include "kernels/cpu/widening.h"

#include <type_traits>
#include <utility>

#include "kernels/cpu/loops.h"

namespace graphopt {
namespace {

using Converter = void (*)(const void* from, void* to, int64_t count, ThreadPool& pool);

template <typename From, typename To>
void Convert(const void* from, void* to, int64_t count, ThreadPool& pool) {
  pool.ParallelFor(count, std::is_class_v<From> || std::is_class_v<To> ? 10 : 1,
                   [&](int64_t begin, int64_t end) {
                     std::transform(static_cast<const From*>(from) + begin,
                                    static_cast<const From*>(from) + end,
                                    static_cast<To*>(to) + begin,
                                    [](From value) { return static_cast<To>(value); });
                   });
}

// The wide copy of a tensor, in the scratch memory. It has no converters if there is no need.
struct WideCopy {
  Converter widen = nullptr;
  Converter narrow = nullptr;
  int64_t count = 0;
  size_t offset = 0;
};

WideCopy PlanWideCopy(DType narrow, DType wide, const Dims& dims, size_t& scratch_bytes) {
  if (narrow == wide) return {};
  WideCopy copy{.count = ElementCount(dims)};
  VisitAmong<Half, BFloat16, bool, int8_t, int16_t, int32_t, uint8_t, uint16_t, uint32_t>(
      narrow, [&]<typename T>() {
        using Wide = std::conditional_t<std::is_class_v<T>, float, int64_t>;
        copy.widen = Convert<T, Wide>;
        copy.narrow = Convert<Wide, T>;
      });
  copy.offset = CeilDiv(scratch_bytes, Buffer::kAlignment) * Buffer::kAlignment;
  scratch_bytes = copy.offset + (copy.count * SizeOf(wide));
  return copy;
}

}  // namespace

DType WideType(DType dtype) {
  if (dtype == DType::kHalf || dtype == DType::kBFloat16) return DType::kFloat;
  const bool narrow = (IsReal(dtype) && SizeOf(dtype) < 4) || dtype == DType::kUInt32;
  return narrow ? DType::kInt64 : dtype;
}

Kernel WithWideTypes(const KernelSetup& setup, DType input, DType output, Kernel kernel) {
  if (input == setup.dtype(0) && output == setup.output_dtype()) return kernel;
  size_t bytes = kernel.scratch_bytes;
  const WideCopy in = PlanWideCopy(setup.dtype(0), input, setup.dims(0), bytes);
  const WideCopy out = PlanWideCopy(setup.output_dtype(), output, setup.output_dims(), bytes);
  auto run = [in, out, wide_run = std::move(kernel.run)](const KernelCall& call) {
    absl::InlinedVector<const void*, 6> inputs(call.inputs.begin(), call.inputs.end());
    absl::InlinedVector<void*, 6> outputs(call.outputs.begin(), call.outputs.end());
    char* scratch = static_cast<char*>(call.scratch);
    if (in.widen != nullptr) {
      in.widen(call.inputs[0], scratch + in.offset, in.count, call.pool);
      inputs[0] = scratch + in.offset;
    }
    if (out.narrow != nullptr) outputs[0] = scratch + out.offset;
    absl::Status status = wide_run({inputs, outputs, call.scratch, call.pool});
    if (out.narrow != nullptr) out.narrow(outputs[0], call.outputs[0], out.count, call.pool);
    return status;
  };
  return {std::move(run), bytes};
}

}  // namespace graphopt
