#include "kernels/state/sampling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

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

}  // namespace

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
      for (int64_t at = row * samples; at < (row + 1) * samples; ++at) {
        const auto drawn = std::ranges::upper_bound(sums, reader.UniformDouble() * sums.back());
        SetIndex(result.dtype(), result.raw(), at, drawn - sums.begin());
      }
    }
  });
}

void ShuffleRows(const Tensor& input, Philox start, const Tensor& result, ThreadPool& pool) {
  const int64_t count = input.rank() == 0 ? 1 : input.dims()[0];
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  PhiloxReader reader(start);
  for (int64_t row = 0; row + 1 < count; ++row) {
    std::swap(order[row], order[row + (reader.Word() % (count - row))]);
  }
  const RowLayout rows(input.dtype(), input.size() / count);
  const RowUpdate assign = RowUpdateFor(input.dtype(), RowOp::kAssign);
  pool.ParallelFor(count, 16 + (rows.width() / 2), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      assign(rows.At(input.raw(), order[row]), rows.At(result.raw(), row), rows.width());
    }
  });
}

}  // namespace graphopt
