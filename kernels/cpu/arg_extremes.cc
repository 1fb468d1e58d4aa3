// ArgMax and ArgMin. As in TensorFlow, the first of equal elements wins, and NaN never does.

#include <algorithm>
#include <limits>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/widening.h"

namespace graphopt {
namespace {

constexpr int64_t kTileColumns = 256;

template <bool greatest, typename T>
struct Order {
  static constexpr T kWorst =
      greatest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
  static bool Beats(T a, T b) { return greatest ? a > b : a < b; }
};

template <bool greatest, typename T>
int64_t SearchRow(const T* values, int64_t count) {
  T best = Order<greatest, T>::kWorst;
  int64_t index = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (!Order<greatest, T>::Beats(values[i], best)) continue;
    best = values[i];
    index = i;
  }
  return index;
}

template <bool greatest, typename T>
void SearchColumns(const T* values, AxisSplit input, int64_t columns, int64_t* indices) {
  T best[kTileColumns];
  std::fill_n(best, columns, Order<greatest, T>::kWorst);
  std::fill_n(indices, columns, 0);
  for (int64_t row = 0; row < input.size; ++row, values += input.inner) {
    for (int64_t i = 0; i < columns; ++i) {
      const bool beats = Order<greatest, T>::Beats(values[i], best[i]);
      best[i] = beats ? values[i] : best[i];
      indices[i] = beats ? row : indices[i];
    }
  }
}

template <bool greatest, typename T>
void Search(const KernelCall& call, AxisSplit input) {
  const T* values = call.Input<T>(0);
  auto* indices = call.Output<int64_t>();
  const int64_t tiles = CeilDiv(input.inner, kTileColumns);
  const int64_t cost = input.size * std::min(input.inner, kTileColumns);
  call.pool.ParallelFor(input.outer * tiles, cost, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      if (input.inner == 1) {
        indices[task] = SearchRow<greatest>(values + (task * input.size), input.size);
        continue;
      }
      const int64_t outer = task / tiles;
      const int64_t column = task % tiles * kTileColumns;
      SearchColumns<greatest>(values + (outer * input.size * input.inner) + column, input,
                              std::min(kTileColumns, input.inner - column),
                              indices + (outer * input.inner) + column);
    }
  });
}

template <bool greatest>
absl::StatusOr<Kernel> ArgExtremeKernel(KernelSetup& setup) {
  const DType wide = WideType(setup.dtype(0));
  void (*search)(const KernelCall&, AxisSplit) = nullptr;
  VisitAmong<float, double, int32_t, int64_t, uint64_t>(
      wide, [&]<typename T>() { search = Search<greatest, T>; });
  if (search == nullptr) return setup.Unsupported(setup.dtype(0));
  const DType index = setup.output_dtype();
  if (!IsIndex(index) && index != DType::kInt16 && index != DType::kUInt16) {
    return setup.Unsupported(index);
  }
  ASSIGN_OR_RETURN(const Dims axis, setup.Integers(1));
  auto run = [search, input = SplitAt(setup.dims(0), axis[0])](const KernelCall& call) {
    search(call, input);
    return absl::OkStatus();
  };
  return WithWideTypes(setup, wide, DType::kInt64, {run});
}

}  // namespace

void AddArgExtremeKernels(KernelRegistry& registry) {
  registry.insert({{"ArgMax", ArgExtremeKernel<true>}, {"ArgMin", ArgExtremeKernel<false>}});
}

}  // namespace graphopt
