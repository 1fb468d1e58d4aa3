// Softmax and LogSoftmax along the last axis.

#include <algorithm>
#include <cmath>

#include "graph/status_macros.h"
#include "kernels/cpu/exponentials.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/widening.h"

namespace graphopt {
namespace {

// Rows go in groups, so that short ones still fill the vectors of the exponential.
template <bool logarithm, typename T>
void SoftmaxRows(const T* __restrict logits, T* __restrict result, int64_t rows, int64_t size) {
  constexpr int64_t kMaxGroup = 64;
  constexpr int64_t kGroupElements = 2048;
  const int64_t group = std::clamp<int64_t>(kGroupElements / size, 1, kMaxGroup);
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t count = std::min(group, rows - first);
    const T* from = logits + (first * size);
    T* to = result + (first * size);
    T peaks[kMaxGroup];
    for (int64_t row = 0; row < count; ++row) {
      const T peak = PeakOfRow(from + (row * size), size);
      for (int64_t i = row * size; i < (row + 1) * size; ++i) to[i] = from[i] - peak;
      peaks[row] = peak;
    }
    for (int64_t i = 0; i < count * size; ++i) to[i] = ExpOfNegative(to[i]);
    for (int64_t row = 0; row < count; ++row) {
      const T sum = SumRow(to + (row * size), size);
      const T norm = logarithm ? std::log(sum) : 1 / sum;
      for (int64_t i = row * size; i < (row + 1) * size; ++i) {
        to[i] = logarithm ? (from[i] - peaks[row]) - norm : to[i] * norm;
      }
    }
  }
}

template <bool logarithm>
GRAPHOPT_WIDE_VECTORS void SoftmaxFloatRows(const float* logits, float* result, int64_t rows,
                                            int64_t size) {
  SoftmaxRows<logarithm>(logits, result, rows, size);
}

template <typename T>
Kernel RowKernel(void (*do_rows)(const T*, T*, int64_t, int64_t), AxisSplit logits) {
  return {[do_rows, rows = logits.outer, size = logits.size](const KernelCall& call) {
    call.pool.ParallelFor(rows, 40 + (2 * size), [&](int64_t begin, int64_t end) {
      do_rows(call.Input<T>(0) + (begin * size), call.Output<T>() + (begin * size), end - begin,
              size);
    });
    return absl::OkStatus();
  }};
}

template <bool logarithm>
absl::StatusOr<Kernel> SoftmaxKernel(KernelSetup& setup) {
  if (!IsFloating(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  const AxisSplit logits = SplitAt(setup.dims(0), -1);
  if (setup.dtype(0) == DType::kDouble) {
    return RowKernel<double>(SoftmaxRows<logarithm, double>, logits);
  }
  return WithWideTypes(setup, DType::kFloat, DType::kFloat,
                       RowKernel<float>(SoftmaxFloatRows<logarithm>, logits));
}

}  // namespace

void AddSoftmaxKernels(KernelRegistry& registry) {
  registry.insert({{"Softmax", SoftmaxKernel<false>}, {"LogSoftmax", SoftmaxKernel<true>}});
}

}  // namespace graphopt
