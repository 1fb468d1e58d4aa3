// Random ops whose results depend on their inputs only: on a seed, or on a key and a counter.

#include "graph/status_macros.h"
#include "kernels/state/kernels.h"
#include "kernels/state/philox.h"
#include "kernels/state/random_stream.h"
#include "kernels/state/sampling.h"

namespace graphopt {
namespace {

// Scrambles two integers, so that seeds that are alike give streams that are not.
Philox StreamOfSeed(DType dtype, const void* seed) {
  constexpr uint64_t kScramblingKey = 0x02461e293ec8f720;
  auto part = [&](int i) -> uint64_t {
    return dtype == DType::kInt32 ? static_cast<const int32_t*>(seed)[i]
                                  : static_cast<const int64_t*>(seed)[i];
  };
  const auto words = Philox{kScramblingKey, part(0), part(1)}.Block();
  return {.key = words[0] | (uint64_t{words[1]} << 32),
          .high = words[2] | (uint64_t{words[3]} << 32)};
}

template <Distribution distribution>
absl::StatusOr<Kernel> StatelessKernel(KernelSetup& setup) {
  const DType dtype = setup.output_dtype();
  ASSIGN_OR_RETURN(const RandomFill fill, FindRandomFill(distribution, dtype));
  const DType seed = setup.attrs().Type("Tseed");
  const int64_t count = ElementCount(setup.output_dims());
  const bool has_range = setup.op().inputs.back().name == "maxval";
  return Kernel{[=](const KernelCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(const Philox start, StreamOfInputs(call.inputs, seed));
    fill(start, call.outputs[0], count, call.pool);
    if (!has_range) return absl::OkStatus();
    const auto range = call.inputs.last(2);
    return ConfineIntegers(dtype, range[0], range[1], call.outputs[0], count);
  }};
}

// A tensor over the memory of a call, which it must not outlive.
Tensor Borrowed(DType dtype, const Dims& dims, const void* data) {
  const size_t bytes = ElementCount(dims) * SizeOf(dtype);
  return {dtype, dims, std::make_shared<Buffer>(const_cast<void*>(data), bytes, [] {})};
}

absl::StatusOr<Kernel> ShuffleKernel(KernelSetup& setup) {
  return Kernel{
      [dtype = setup.dtype(0), dims = setup.dims(0)](const KernelCall& call) -> absl::Status {
        ASSIGN_OR_RETURN(const Philox start, StreamOfInputs(call.inputs, DType::kUnknown));
        ShuffleRows(Borrowed(dtype, dims, call.inputs[0]), start,
                    Borrowed(dtype, dims, call.outputs[0]), call.pool);
        return absl::OkStatus();
      }};
}

absl::StatusOr<Kernel> MultinomialKernel(KernelSetup& setup) {
  const Operand logits{setup.dtype(0), setup.dims(0)};
  const Operand result{setup.output_dtype(), setup.output_dims()};
  if (!IsFloating(logits.dtype)) return setup.Unsupported(logits.dtype);
  if (!IsIndex(result.dtype)) return setup.Unsupported(result.dtype);
  return Kernel{[=, seed = setup.dtype(2)](const KernelCall& call) {
    DrawClasses(Borrowed(logits.dtype, logits.dims, call.inputs[0]),
                StreamOfSeed(seed, call.inputs[2]),
                Borrowed(result.dtype, result.dims, call.outputs[0]), call.pool);
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> KeyCounterKernel(KernelSetup& setup) {
  return Kernel{[dtype = setup.dtype(0)](const KernelCall& call) {
    const Philox start = StreamOfSeed(dtype, call.inputs[0]);
    *call.Output<uint64_t>(0) = start.key;
    call.Output<uint64_t>(1)[0] = start.low;
    call.Output<uint64_t>(1)[1] = start.high;
    if (call.outputs.size() > 2) *call.Output<int32_t>(2) = kPhiloxAlgorithm;
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> AlgorithmKernel(KernelSetup& /*setup*/) {
  return Kernel{[](const KernelCall& call) {
    *call.Output<int32_t>() = kPhiloxAlgorithm;
    return absl::OkStatus();
  }};
}

}  // namespace

absl::StatusOr<Philox> StreamOfInputs(std::span<const void* const> inputs, DType seed) {
  if (seed != DType::kUnknown) return StreamOfSeed(seed, inputs[1]);
  RETURN_IF_ERROR(CheckIsPhilox(*static_cast<const int32_t*>(inputs[3])));
  const auto* const counter = static_cast<const uint64_t*>(inputs[2]);
  return Philox{*static_cast<const uint64_t*>(inputs[1]), counter[0], counter[1]};
}

void AddStatelessRandomKernels(KernelRegistry& registry) {
  registry.insert({
      {"StatelessRandomUniform", StatelessKernel<Distribution::kUniform>},
      {"StatelessRandomUniformV2", StatelessKernel<Distribution::kUniform>},
      {"StatelessRandomNormal", StatelessKernel<Distribution::kNormal>},
      {"StatelessRandomNormalV2", StatelessKernel<Distribution::kNormal>},
      {"StatelessTruncatedNormal", StatelessKernel<Distribution::kTruncatedNormal>},
      {"StatelessTruncatedNormalV2", StatelessKernel<Distribution::kTruncatedNormal>},
      {"StatelessRandomUniformInt", StatelessKernel<Distribution::kBits>},
      {"StatelessRandomUniformIntV2", StatelessKernel<Distribution::kBits>},
      {"StatelessRandomUniformFullInt", StatelessKernel<Distribution::kBits>},
      {"StatelessRandomUniformFullIntV2", StatelessKernel<Distribution::kBits>},
      {"StatelessShuffle", ShuffleKernel},
      {"StatelessMultinomial", MultinomialKernel},
      {"StatelessRandomGetKeyCounter", KeyCounterKernel},
      {"StatelessRandomGetKeyCounterAlg", KeyCounterKernel},
      {"StatelessRandomGetAlg", AlgorithmKernel},
  });
}

}  // namespace graphopt
