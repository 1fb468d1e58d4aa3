// Ops that rank the elements of rows, or search sorted rows.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/order_keys.h"
#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

// Puts the positions of the `k` greatest keys first in `order`, and of equal ones the earliest.
void RankKeys(std::span<const uint64_t> keys, int64_t k, std::span<int64_t> order) {
  auto before = [&](int64_t a, int64_t b) {
    return keys[a] != keys[b] ? keys[a] > keys[b] : a < b;
  };
  std::iota(order.begin(), order.end(), 0);
  if (k * 4 < std::ssize(order)) {
    std::partial_sort(order.begin(), order.begin() + k, order.end(), before);
  } else {
    std::sort(order.begin(), order.end(), before);
  }
}

// It always sorts, which `sorted=false` allows too.
absl::StatusOr<Kernel> TopKKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  const DType index_type = setup.output_dtype(1);
  if (!IsReal(dtype)) return setup.Unsupported(dtype);
  if (!IsRowIndex(index_type)) return setup.Unsupported(index_type);
  const int64_t size = setup.dims(0).back();
  if (index_type != DType::kInt64 && size > (index_type == DType::kInt16 ? INT16_MAX : INT32_MAX)) {
    return Invalid("rows of ", size, " elements do not fit index_type ", index_type);
  }
  const int64_t k = setup.output_dims().back();
  const int64_t rows = ElementCount(setup.dims(0)) / size;
  const RowUpdate assign = RowUpdateFor(dtype, RowOp::kAssign);
  const RowLayout elements(dtype, 1);
  return Kernel{[=](const KernelCall& call) {
    call.pool.ParallelFor(rows, (4 * size) + (50 * k), [&](int64_t begin, int64_t end) {
      std::vector<uint64_t> keys(size);
      std::vector<int64_t> order(size);
      for (int64_t row = begin; row < end; ++row) {
        const void* values = elements.At(call.inputs[0], row * size);
        WriteOrderKeys(dtype, values, keys);
        RankKeys(keys, k, order);
        for (int64_t i = 0; i < k; ++i) {
          assign(elements.At(values, order[i]), elements.At(call.outputs[0], (row * k) + i), 1);
          SetIndex(index_type, call.outputs[1], (row * k) + i, order[i]);
        }
      }
    });
    return absl::OkStatus();
  }};
}

// The keys of floats. Setting all bits of `flip` reverses their order.
void WriteStridedKeys(DType dtype, const void* values, int64_t stride, uint64_t flip,
                      std::span<uint64_t> keys) {
  VisitAmong<float, double, Half, BFloat16>(dtype, [&]<typename T>() {
    for (int64_t i = 0; i < std::ssize(keys); ++i)
      keys[i] = OrderKey(static_cast<const T*>(values)[i * stride]) ^ flip;
  });
}

// It is exact, as on TensorFlow's CPU.
absl::StatusOr<Kernel> ApproxTopKKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (!IsFloating(dtype)) return setup.Unsupported(dtype);
  const Dims& dims = setup.dims(0);
  const int axis = FromFirstAxis(setup.attrs().Int("reduction_dimension"), dims.size());
  const int64_t size = dims[axis];
  if (size > INT32_MAX) return Invalid("rows of ", size, " elements do not fit indices of i32");
  const int64_t k = setup.output_dims()[axis];
  const int64_t stride = DenseStrides(dims)[axis];
  const int64_t lines = ElementCount(dims) / size;
  const uint64_t flip = setup.attrs().Bool("is_max_k") ? 0 : UINT64_MAX;
  const RowLayout elements(dtype, 1);
  return Kernel{[=](const KernelCall& call) {
    call.pool.ParallelFor(lines, (8 * size) + (50 * k), [&](int64_t begin, int64_t end) {
      std::vector<uint64_t> keys(size);
      std::vector<int64_t> order(size);
      for (int64_t line = begin; line < end; ++line) {
        auto place = [&](int64_t length, int64_t i) {
          return (((line / stride * length) + i) * stride) + (line % stride);
        };
        WriteStridedKeys(dtype, elements.At(call.inputs[0], place(size, 0)), stride, flip, keys);
        RankKeys(keys, k, order);
        for (int64_t i = 0; i < k; ++i) {
          CopyRow(dtype, elements.At(call.inputs[0], place(size, order[i])),
                  elements.At(call.outputs[0], place(k, i)), 1);
          call.Output<int32_t>(1)[place(k, i)] = static_cast<int32_t>(order[i]);
        }
      }
    });
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> NthElementKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (!IsReal(dtype)) return setup.Unsupported(dtype);
  ASSIGN_OR_RETURN(const Dims n, setup.Integers(1));
  const int64_t size = setup.dims(0).back();
  const int64_t rank = setup.attrs().Bool("reverse") ? size - 1 - n[0] : n[0];
  const int64_t rows = ElementCount(setup.output_dims());
  const RowLayout elements(dtype, 1);
  return Kernel{[=](const KernelCall& call) {
    call.pool.ParallelFor(rows, 20 * size, [&](int64_t begin, int64_t end) {
      std::vector<uint64_t> keys(size);
      std::vector<uint64_t> ranked;
      for (int64_t row = begin; row < end; ++row) {
        const void* values = elements.At(call.inputs[0], row * size);
        WriteOrderKeys(dtype, values, keys);
        ranked = keys;
        std::nth_element(ranked.begin(), ranked.begin() + rank, ranked.end());
        const int64_t position = std::ranges::find(keys, ranked[rank]) - keys.begin();
        CopyRow(dtype, elements.At(values, position), elements.At(call.outputs[0], row), 1);
      }
    });
    return absl::OkStatus();
  }};
}

bool IsInTopK(std::span<const float> predictions, int64_t target, int64_t k) {
  if (target < 0 || target >= std::ssize(predictions)) return false;
  int64_t greater = 0;
  for (const float prediction : predictions) {
    if (!std::isfinite(prediction)) return false;
    greater += prediction > predictions[target] ? 1 : 0;
  }
  return greater < k;
}

absl::StatusOr<Kernel> InTopKKernel(KernelSetup& setup) {
  const DType index_type = setup.dtype(1);
  if (!IsIndex(index_type)) return setup.Unsupported(index_type);
  const int64_t rows = setup.dims(0)[0];
  const size_t classes = setup.dims(0)[1];
  return Kernel{[=, attr_k = setup.attrs().Int("k")](const KernelCall& call) {
    const int64_t k = call.inputs.size() > 2 ? IndexAt(index_type, call.inputs[2], 0) : attr_k;
    for (int64_t row = 0; row < rows; ++row) {
      call.Output<bool>()[row] = IsInTopK({call.Input<float>(0) + (row * classes), classes},
                                          IndexAt(index_type, call.inputs[1], row), k);
    }
    return absl::OkStatus();
  }};
}

// No element is less than NaN, nor greater.
int64_t BoundOf(std::span<const uint64_t> sorted, uint64_t key, bool upper, bool is_nan) {
  if (is_nan) return upper ? std::ssize(sorted) : 0;
  auto is_before = [&](uint64_t element) { return upper ? element <= key : element < key; };
  return std::ranges::partition_point(sorted, is_before) - sorted.begin();
}

absl::StatusOr<Kernel> BoundKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  const DType index_type = setup.output_dtype();
  if (!IsReal(dtype)) return setup.Unsupported(dtype);
  if (!IsIndex(index_type)) return setup.Unsupported(index_type);
  const bool upper = setup.op().name == "UpperBound";
  const int64_t rows = setup.dims(0)[0];
  const RowLayout sorted(dtype, setup.dims(0)[1]);
  const RowLayout values(dtype, setup.dims(1)[1]);
  auto run = [=](const KernelCall& call) {
    const std::span<uint64_t> sorted_keys(static_cast<uint64_t*>(call.scratch), sorted.width());
    const std::span<uint64_t> keys(sorted_keys.data() + sorted.width(), values.width());
    for (int64_t row = 0; row < rows; ++row) {
      WriteOrderKeys(dtype, sorted.At(call.inputs[0], row), sorted_keys);
      WriteOrderKeys(dtype, values.At(call.inputs[1], row), keys);
      for (int64_t i = 0; i < values.width(); ++i) {
        const bool is_nan = keys[i] == kNanKey && IsFloating(dtype);
        SetIndex(index_type, call.outputs[0], (row * values.width()) + i,
                 BoundOf(sorted_keys, keys[i], upper, is_nan));
      }
    }
    return absl::OkStatus();
  };
  return Kernel{run, (sorted.width() + values.width()) * sizeof(uint64_t)};
}

}  // namespace

void AddSortingKernels(KernelRegistry& registry) {
  registry.insert({
      {"ApproxTopK", ApproxTopKKernel},
      {"NthElement", NthElementKernel},
      {"TopK", TopKKernel},
      {"TopKV2", TopKKernel},
      {"InTopK", InTopKKernel},
      {"InTopKV2", InTopKKernel},
      {"UpperBound", BoundKernel},
      {"LowerBound", BoundKernel},
  });
}

}  // namespace graphopt
