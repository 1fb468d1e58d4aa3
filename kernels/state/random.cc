// Random ops whose streams go on from run to run.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <memory>
#include <random>
#include <vector>

#include "kernels/state/kernels.h"
#include "kernels/state/philox.h"
#include "kernels/state/slices.h"

namespace graphopt {
namespace {

// The blocks that TensorFlow sets aside for each number, however few it uses.
constexpr uint64_t kBlocksPerNumber = 256;

// The stream of one node in one session.
class RandomStream : public Object {
 public:
  static std::shared_ptr<RandomStream> Of(const TensorKernelSetup& setup) {
    const int64_t seed = setup.attrs.Int("seed");
    const int64_t seed2 = setup.attrs.Int("seed2");
    // Nodes of different functions may have one name.
    const std::string name = absl::StrCat(seed, " ", seed2, " ", setup.node_name);
    return std::static_pointer_cast<RandomStream>(setup.session.FindOrCreate(
        "random streams", name, [&] { return std::make_shared<RandomStream>(seed, seed2); }));
  }

  RandomStream(uint64_t seed, uint64_t seed2) : start_{.key = seed, .high = seed2} {
    if (seed != 0 || seed2 != 0) return;
    std::random_device device;
    std::uniform_int_distribution<uint64_t> any;
    start_ = {.key = any(device), .high = any(device)};
  }

  // The start of `blocks` that no other run gets.
  Philox Reserve(uint64_t blocks) { return start_.Skip(used_.fetch_add(blocks)); }

 private:
  Philox start_;
  std::atomic<uint64_t> used_ = 0;
};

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
    const int64_t rows = input.dims()[0];
    Slices order{std::vector<int64_t>(rows), input.size() / rows, input.dims()};
    for (int64_t row = 0; row < rows; ++row) order.starts[row] = row * order.length;
    PhiloxReader reader(stream->Reserve(((rows - 2) / Philox::kBlockWords) + 1));
    for (int64_t row = 0; row + 1 < rows; ++row) {
      std::swap(order.starts[row], order.starts[row + (reader.Word() % (rows - row))]);
    }
    ASSIGN_OR_RETURN(call.outputs[0], GatherSlices(input, order, call.pool));
    return absl::OkStatus();
  };
}

// The running sums of the weights of one row of classes. A logit that is not finite has none.
void SumWeights(const Tensor& logits, int64_t row, std::vector<double>& sums) {
  double largest = std::numeric_limits<double>::lowest();
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] = logits.DoubleAt((row * sums.size()) + i);
    if (std::isfinite(sums[i])) largest = std::max(largest, sums[i]);
  }
  double total = 0;
  for (double& sum : sums) {
    if (std::isfinite(sum)) total += std::exp(sum - largest);
    sum = total;
  }
}

template <typename T>
void DrawClasses(const Tensor& logits, Philox start, const Tensor& result, ThreadPool& pool) {
  const int64_t classes = logits.dims()[1];
  const int64_t samples = result.dims()[1];
  pool.ParallelFor(logits.dims()[0], 50 * (classes + samples), [&](int64_t begin, int64_t end) {
    // A block serves two samples.
    PhiloxReader reader(start.Skip(begin * samples / 2));
    if (begin * samples % 2 != 0) reader.UniformDouble();
    std::vector<double> sums(classes);
    for (int64_t row = begin; row < end; ++row) {
      SumWeights(logits, row, sums);
      for (T& drawn : result.flat<T>().subspan(row * samples, samples)) {
        drawn = std::ranges::upper_bound(sums, reader.UniformDouble() * sums.back()) - sums.begin();
      }
    }
  });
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
    VisitAmong<int32_t, int64_t>(
        dtype, [&]<typename T>() { DrawClasses<T>(logits, start, call.outputs[0], call.pool); });
    return absl::OkStatus();
  };
}

}  // namespace

void AddRandomKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"RandomUniform", FloatsKernel<Distribution::kUniform>},
      {"RandomStandardNormal", FloatsKernel<Distribution::kNormal>},
      {"TruncatedNormal", FloatsKernel<Distribution::kTruncatedNormal>},
      {"RandomUniformInt", IntegersKernel},
      {"RandomShuffle", ShuffleKernel},
      {"Multinomial", MultinomialKernel},
  });
}

}  // namespace graphopt
