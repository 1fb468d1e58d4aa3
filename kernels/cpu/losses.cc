// L2Loss, and the cross entropies of a softmax with their gradients.

#include <array>
#include <cmath>
#include <functional>
#include <optional>

#include "graph/status_macros.h"
#include "kernels/cpu/exponentials.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/moves.h"
#include "kernels/cpu/widening.h"

namespace graphopt {
namespace {

enum Input { kLogits, kLabels };
enum Output { kLoss, kBackprop };

// The sum of `term(i)` for i in [0, count).
template <typename T, typename Term>
T SumTerms(int64_t count, const Term& term) {
  constexpr int64_t kChunk = 1024;
  T terms[kChunk];
  double sum = 0;
  for (int64_t first = 0; first < count; first += kChunk) {
    const int64_t size = std::min(kChunk, count - first);
    for (int64_t i = 0; i < size; ++i) terms[i] = term(first + i);
    sum += FoldLanes(terms, size, T{0}, std::plus<T>());
  }
  return static_cast<T>(sum);
}

template <typename T>
absl::Status L2Loss(int64_t count, const KernelCall& call) {
  const T* x = call.Input<T>(0);
  *call.Output<T>() = SumTerms<T>(count, [x](int64_t i) { return x[i] * x[i] / 2; });
  return absl::OkStatus();
}

// One example. Its labels are a weight for each class or, if those are null, one class.
template <typename T>
struct Example {
  const T* logits;
  const T* weights;
  int64_t label;
};

// Returns the loss.
template <typename T>
T CrossEntropy(Example<T> example, int64_t classes, T* __restrict backprop) {
  const auto [logits, weights, label] = example;
  const T peak = PeakOfRow(logits, classes);
  for (int64_t i = 0; i < classes; ++i) backprop[i] = ExpOfNegative(logits[i] - peak);
  const T sum = SumRow(backprop, classes);
  const T log_sum = std::log(sum);
  if (weights == nullptr) {
    const T of_label = (backprop[label] / sum) - 1;
    const T scale = 1 / sum;
    for (int64_t i = 0; i < classes; ++i) backprop[i] *= scale;
    backprop[label] = of_label;
    return log_sum - (logits[label] - peak);
  }
  for (int64_t i = 0; i < classes; ++i) backprop[i] = (backprop[i] / sum) - weights[i];
  return SumTerms<T>(classes,
                     [&](int64_t i) { return weights[i] * (log_sum - (logits[i] - peak)); });
}

GRAPHOPT_WIDE_VECTORS float CrossEntropy(Example<float> example, int64_t classes, float* backprop) {
  return CrossEntropy<float>(example, classes, backprop);
}

struct Batch {
  int64_t rows;
  int64_t classes;
};

template <typename T, typename ExampleAt>
absl::Status ScoreExamples(Batch batch, const KernelCall& call, const ExampleAt& example_at) {
  call.pool.ParallelFor(batch.rows, 80 + (3 * batch.classes), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      call.Output<T>(kLoss)[row] = CrossEntropy(example_at(row), batch.classes,
                                                call.Output<T>(kBackprop) + (row * batch.classes));
    }
  });
  return absl::OkStatus();
}

template <typename T>
absl::Status SparseCrossEntropy(Batch batch, DType label_type, const KernelCall& call) {
  auto label_at = [&](int64_t row) -> int64_t {
    if (label_type == DType::kInt32) return call.Input<int32_t>(kLabels)[row];
    return call.Input<int64_t>(kLabels)[row];
  };
  for (int64_t row = 0; row < batch.rows; ++row) {
    if (const int64_t label = label_at(row); label < 0 || label >= batch.classes) {
      return Invalid("labels[", row, "] = ", label, " is not in [0, ", batch.classes, ")");
    }
  }
  return ScoreExamples<T>(batch, call, [&](int64_t row) {
    return Example<T>{call.Input<T>(kLogits) + (row * batch.classes), nullptr, label_at(row)};
  });
}

// For the logits and the labels: the copy that broadcasts them, if they need one.
using Broadcasts = std::array<std::optional<StridedCopy>, 2>;

template <typename T>
absl::Status DenseCrossEntropy(Batch batch, const Broadcasts& broadcasts, const KernelCall& call) {
  std::array<const T*, 2> inputs = {call.Input<T>(kLogits), call.Input<T>(kLabels)};
  T* scratch = static_cast<T*>(call.scratch);
  for (const int i : {kLogits, kLabels}) {
    if (!broadcasts[i]) continue;
    broadcasts[i]->Run(inputs[i], scratch, call.pool);
    inputs[i] = scratch;
    scratch += batch.rows * batch.classes;
  }
  return ScoreExamples<T>(batch, call, [&](int64_t row) {
    const int64_t first = row * batch.classes;
    return Example<T>{inputs[kLogits] + first, inputs[kLabels] + first};
  });
}

absl::StatusOr<Kernel> L2LossKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (!IsFloating(dtype)) return setup.Unsupported(dtype);
  const auto run = dtype == DType::kDouble ? L2Loss<double> : L2Loss<float>;
  return ThroughFloat(setup, {std::bind_front(run, ElementCount(setup.dims(0)))});
}

absl::StatusOr<Kernel> SparseCrossEntropyKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(kLogits);
  if (!IsFloating(dtype)) return setup.Unsupported(dtype);
  if (!IsIndex(setup.dtype(kLabels))) return setup.Unsupported(setup.dtype(kLabels));
  const Batch batch{setup.dims(kLogits)[0], setup.dims(kLogits)[1]};
  const auto run = dtype == DType::kDouble ? SparseCrossEntropy<double> : SparseCrossEntropy<float>;
  return ThroughFloat(setup, {std::bind_front(run, batch, setup.dtype(kLabels))});
}

absl::StatusOr<Kernel> DenseCrossEntropyKernel(KernelSetup& setup) {
  const DType dtype = FloatForHalves(setup.dtype(kLogits));
  if (!IsFloating(dtype)) return setup.Unsupported(dtype);
  const Dims& dims = setup.output_dims(kBackprop);
  if (dims[1] == 0) return ConstantFillKernel(setup, Tensor::ScalarOf(setup.dtype(kLogits), 0));
  Broadcasts broadcasts;
  size_t scratch_bytes = 0;
  for (const int i : {kLogits, kLabels}) {
    Dims given = setup.dims(i);
    given.insert(given.begin(), 2 - given.size(), 1);
    if (given == dims) continue;
    const Dims strides = {given[0] == 1 ? 0 : given[1], given[1] == 1 ? 0 : 1};
    broadcasts[i].emplace(dtype, ReadStrided(dims, strides));
    scratch_bytes += ElementCount(dims) * SizeOf(dtype);
  }
  const auto run = dtype == DType::kDouble ? DenseCrossEntropy<double> : DenseCrossEntropy<float>;
  return ThroughFloat(setup,
                      {std::bind_front(run, Batch{dims[0], dims[1]}, broadcasts), scratch_bytes});
}

}  // namespace

void AddLossKernels(KernelRegistry& registry) {
  registry.insert({
      {"L2Loss", L2LossKernel},
      {"SoftmaxCrossEntropyWithLogits", DenseCrossEntropyKernel},
      {"SparseSoftmaxCrossEntropyWithLogits", SparseCrossEntropyKernel},
  });
}

}  // namespace graphopt
