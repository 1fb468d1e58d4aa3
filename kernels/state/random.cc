// Random ops whose streams go on from run to run.

#include <algorithm>
#include <memory>

#include "kernels/state/kernels.h"
#include "kernels/state/philox.h"
#include "kernels/state/random_stream.h"
#include "kernels/state/sampling.h"
#include "kernels/state/variable.h"

namespace graphopt {
namespace {

absl::StatusOr<Tensor> AllocateOfShape(DType dtype, const Tensor& shape) {
  if (!IsIndex(shape.dtype()) || shape.rank() != 1) {
    return Invalid("shape must be a vector of i32 or i64, but is ", shape);
  }
  return Tensor::Allocate(dtype, shape.Integers());
}

template <Distribution distribution>
absl::StatusOr<TensorKernel> FloatsKernel(const TensorKernelSetup& setup) {
  const DType dtype = setup.attrs.Type("dtype");
  ASSIGN_OR_RETURN(const RandomFill fill, FindRandomFill(distribution, dtype));
  return [dtype, fill, stream = RandomStream::Of(setup)](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(call.outputs[0], AllocateOfShape(dtype, call.input(0)));
    const int64_t count = call.outputs[0].size();
    fill(stream->Reserve(count * kBlocksPerNumber), call.outputs[0].raw(), count, call.pool);
    return absl::OkStatus();
  };
}

absl::StatusOr<TensorKernel> IntegersKernel(const TensorKernelSetup& setup) {
  const DType dtype = setup.attrs.Type("Tout");
  ASSIGN_OR_RETURN(const RandomFill fill, FindRandomFill(Distribution::kBits, dtype));
  return [dtype, fill, stream = RandomStream::Of(setup)](const TensorCall& call) -> absl::Status {
    const Tensor& minval = call.input(1);
    const Tensor& maxval = call.input(2);
    if (minval.rank() != 0 || maxval.rank() != 0) {
      return Invalid("minval and maxval must be scalars, but are ", minval, " and ", maxval);
    }
    ASSIGN_OR_RETURN(call.outputs[0], AllocateOfShape(dtype, call.input(0)));
    const int64_t count = call.outputs[0].size();
    if (count == 0) return absl::OkStatus();
    // A bad range must not move the stream.
    RETURN_IF_ERROR(ConfineIntegers(dtype, minval.raw(), maxval.raw(), nullptr, 0));
    fill(stream->Reserve(count * kBlocksPerNumber), call.outputs[0].raw(), count, call.pool);
    return ConfineIntegers(dtype, minval.raw(), maxval.raw(), call.outputs[0].raw(), count);
  };
}

absl::StatusOr<TensorKernel> ShuffleKernel(const TensorKernelSetup& setup) {
  return [stream = RandomStream::Of(setup)](const TensorCall& call) -> absl::Status {
    const Tensor& input = call.input(0);
    if (input.size() <= 1 || input.dims()[0] == 1) {
      call.outputs[0] = input;
      return absl::OkStatus();
    }
    const Philox start = stream->Reserve(((input.dims()[0] - 2) / Philox::kBlockWords) + 1);
    ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(input.dtype(), input.dims()));
    ShuffleRows(input, start, call.outputs[0], call.pool);
    return absl::OkStatus();
  };
}

absl::StatusOr<TensorKernel> MultinomialKernel(const TensorKernelSetup& setup) {
  const DType dtype = setup.attrs.Type("output_dtype");
  if (!IsIndex(dtype) || !IsFloating(setup.attrs.Type("T"))) {
    return absl::UnimplementedError("the logits must be floats, and the result i32 or i64");
  }
  return [dtype, stream = RandomStream::Of(setup)](const TensorCall& call) -> absl::Status {
    const Tensor& logits = call.input(0);
    if (logits.rank() != 2 || logits.dims()[1] == 0) {
      return Invalid("logits must be a matrix with at least one class, but are ", logits);
    }
    if (call.input(1).rank() != 0) {
      return Invalid("num_samples must be a scalar, but is ", call.input(1));
    }
    const int64_t rows = logits.dims()[0];
    const int64_t samples = *call.input(1).data<int32_t>();
    ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(dtype, {rows, samples}));
    // TensorFlow counts two numbers a sample, and samples in fours.
    const Philox start = stream->Reserve(rows * ((samples + 3) / 4 * 8) * kBlocksPerNumber);
    DrawClasses(logits, start, call.outputs[0], call.pool);
    return absl::OkStatus();
  };
}

// Moves on the state of a tf.random.Generator, which is a counter of two words and a key.
absl::Status SkipNumbers(const TensorCall& call) {
  constexpr int kStateWords = 3;
  const Tensor& algorithm = call.input(1);
  const Tensor& count = call.input(2);
  if (algorithm.rank() != 0 || count.rank() != 0) {
    return Invalid("the algorithm and delta must be scalars, but are ", algorithm, " and ", count);
  }
  RETURN_IF_ERROR(CheckIsPhilox(algorithm.Integers()[0]));
  ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
  const std::scoped_lock lock(variable->mutex());
  ASSIGN_OR_RETURN(const Tensor* state, variable->WritableValue(DType::kInt64));
  if (state->rank() != 1 || state->size() < kStateWords) {
    return Invalid("the state must be a vector of at least 3 words, but is ", *state);
  }
  if (!call.outputs.empty()) {
    call.outputs[0] =
        Tensor::OfIndices(DType::kInt64, {kStateWords}, state->flat<int64_t>().first(kStateWords));
  }
  auto* const words = state->data<uint64_t>();
  const Philox next =
      Philox{.low = words[0], .high = words[1]}.Skip(*count.data<uint64_t>() * kBlocksPerNumber);
  words[0] = next.low;
  words[1] = next.high;
  return absl::OkStatus();
}

absl::StatusOr<TensorKernel> SkipKernel(const TensorKernelSetup& /*setup*/) { return SkipNumbers; }

}  // namespace

void AddRandomKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"RandomUniform", FloatsKernel<Distribution::kUniform>},
      {"RandomStandardNormal", FloatsKernel<Distribution::kNormal>},
      {"TruncatedNormal", FloatsKernel<Distribution::kTruncatedNormal>},
      {"RandomUniformInt", IntegersKernel},
      {"RandomShuffle", ShuffleKernel},
      {"Multinomial", MultinomialKernel},
      {"RngSkip", SkipKernel},
      {"RngReadAndSkip", SkipKernel},
  });
}

}  // namespace graphopt
