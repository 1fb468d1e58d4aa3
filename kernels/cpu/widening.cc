#include "kernels/cpu/widening.h"

#include <immintrin.h>

#include <bit>
#include <cmath>
#include <utility>

#include "graph/status_macros.h"
#include "kernels/cpu/loops.h"

namespace graphopt {
namespace {

using Converter = void (*)(const void* from, void* to, int64_t begin, int64_t end);

template <typename From, typename To>
void Convert(const void* from, void* to, int64_t begin, int64_t end) {
  std::transform(static_cast<const From*>(from) + begin, static_cast<const From*>(from) + end,
                 static_cast<To*>(to) + begin, [](From value) { return static_cast<To>(value); });
}

constexpr int kF16cLanes = 8;

[[gnu::target("f16c")]] void WidenHalves(const void* from, void* to, int64_t begin, int64_t end) {
  for (; begin + kF16cLanes <= end; begin += kF16cLanes) {
    const auto* halves = reinterpret_cast<const __m128i*>(static_cast<const Half*>(from) + begin);
    _mm256_storeu_ps(static_cast<float*>(to) + begin, _mm256_cvtph_ps(_mm_loadu_si128(halves)));
  }
  for (; begin < end; ++begin) {
    static_cast<float*>(to)[begin] = _cvtsh_ss(static_cast<const Half*>(from)[begin].bits);
  }
}

[[gnu::target("f16c")]] void RoundToHalves(const void* from, void* to, int64_t begin, int64_t end) {
  const auto* floats = static_cast<const float*>(from);
  auto* halves = static_cast<Half*>(to);
  for (; begin + kF16cLanes <= end; begin += kF16cLanes) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(halves + begin),
                     _mm256_cvtps_ph(_mm256_loadu_ps(floats + begin), _MM_FROUND_TO_NEAREST_INT));
  }
  for (; begin < end; ++begin) {
    halves[begin].bits = _cvtss_sh(floats[begin], _MM_FROUND_TO_NEAREST_INT);
  }
}

// The conversions of BFloat16, in a form that fills vectors.
GRAPHOPT_WIDE_VECTORS void WidenBFloats(const void* from, void* to, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; ++i) {
    const uint32_t bits = static_cast<const BFloat16*>(from)[i].bits;
    static_cast<float*>(to)[i] = std::bit_cast<float>(bits << 16);
  }
}

GRAPHOPT_WIDE_VECTORS void RoundToBFloats(const void* from, void* to, int64_t begin, int64_t end) {
  constexpr uint32_t kQuietBit = 0x400000;
  for (int64_t i = begin; i < end; ++i) {
    const float value = static_cast<const float*>(from)[i];
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
    static_cast<BFloat16*>(to)[i].bits = (std::isnan(value) ? bits | kQuietBit : rounded) >> 16;
  }
}

struct Converters {
  Converter widen = nullptr;
  Converter narrow = nullptr;
  int cycles_per_element = 1;
};

Converters ConvertersOf(DType narrow) {
  if (narrow == DType::kBFloat16) return {WidenBFloats, RoundToBFloats};
  if (narrow == DType::kHalf) {
    if (__builtin_cpu_supports("f16c")) return {WidenHalves, RoundToHalves};
    return {Convert<Half, float>, Convert<float, Half>, 10};
  }
  Converters converters;
  VisitAmong<bool, int8_t, int16_t, int32_t, uint8_t, uint16_t, uint32_t>(
      narrow, [&]<typename T>() { converters = {Convert<T, int64_t>, Convert<int64_t, T>}; });
  return converters;
}

// The wide copy of an input or an output, in the scratch memory.
struct WideCopy {
  void Run(Converter convert, const void* from, void* to, ThreadPool& pool) const {
    pool.ParallelFor(count, converters.cycles_per_element,
                     [&](int64_t begin, int64_t end) { convert(from, to, begin, end); });
  }

  int index;
  Converters converters;
  int64_t count;
  size_t offset;
};

// Runs a kernel on wide copies of some of its tensors.
class WideKernel {
 public:
  explicit WideKernel(Kernel kernel) : kernel_(std::move(kernel)) {}

  void WidenInput(const KernelSetup& setup, int index, DType wide) {
    Plan(inputs_, index, setup.dtype(index), wide, setup.dims(index));
  }
  void WidenOutput(const KernelSetup& setup, int index, DType wide) {
    Plan(outputs_, index, setup.output_dtype(index), wide, setup.output_dims(index));
  }

  Kernel Finish() && {
    if (inputs_.empty() && outputs_.empty()) return std::move(kernel_);
    const size_t scratch_bytes = kernel_.scratch_bytes;
    return {std::move(*this), scratch_bytes};
  }

  absl::Status operator()(const KernelCall& call) const {
    absl::InlinedVector<const void*, 6> inputs(call.inputs.begin(), call.inputs.end());
    absl::InlinedVector<void*, 6> outputs(call.outputs.begin(), call.outputs.end());
    char* scratch = static_cast<char*>(call.scratch);
    for (const WideCopy& copy : inputs_) {
      copy.Run(copy.converters.widen, inputs[copy.index], scratch + copy.offset, call.pool);
      inputs[copy.index] = scratch + copy.offset;
    }
    for (const WideCopy& copy : outputs_) outputs[copy.index] = scratch + copy.offset;
    RETURN_IF_ERROR(kernel_.run({inputs, outputs, call.scratch, call.pool}));
    for (const WideCopy& copy : outputs_) {
      copy.Run(copy.converters.narrow, outputs[copy.index], call.outputs[copy.index], call.pool);
    }
    return absl::OkStatus();
  }

 private:
  void Plan(std::vector<WideCopy>& copies, int index, DType narrow, DType wide, const Dims& dims) {
    if (narrow == wide) return;
    const WideCopy copy{index, ConvertersOf(narrow), ElementCount(dims),
                        AlignedSize(kernel_.scratch_bytes)};
    kernel_.scratch_bytes = copy.offset + (copy.count * SizeOf(wide));
    copies.push_back(copy);
  }

  Kernel kernel_;
  std::vector<WideCopy> inputs_;
  std::vector<WideCopy> outputs_;
};

Kernel WidenAll(const KernelSetup& setup, DType (*widen)(DType), Kernel kernel) {
  WideKernel wide(std::move(kernel));
  for (int i = 0; i < setup.num_inputs(); ++i) wide.WidenInput(setup, i, widen(setup.dtype(i)));
  for (int i = 0; i < setup.num_outputs(); ++i) {
    wide.WidenOutput(setup, i, widen(setup.output_dtype(i)));
  }
  return std::move(wide).Finish();
}

}  // namespace

DType WideType(DType dtype) {
  const bool narrow = (IsReal(dtype) && SizeOf(dtype) < 4) || dtype == DType::kUInt32;
  return narrow && !IsFloating(dtype) ? DType::kInt64 : FloatForHalves(dtype);
}

DType FloatForHalves(DType dtype) {
  return dtype == DType::kHalf || dtype == DType::kBFloat16 ? DType::kFloat : dtype;
}

Kernel WithWideTypes(const KernelSetup& setup, DType input, DType output, Kernel kernel) {
  WideKernel wide(std::move(kernel));
  wide.WidenInput(setup, 0, input);
  wide.WidenOutput(setup, 0, output);
  return std::move(wide).Finish();
}

Kernel ThroughFloat(const KernelSetup& setup, Kernel kernel) {
  return WidenAll(setup, FloatForHalves, std::move(kernel));
}

Kernel ThroughWideTypes(const KernelSetup& setup, Kernel kernel) {
  return WidenAll(setup, WideType, std::move(kernel));
}

}  // namespace graphopt
