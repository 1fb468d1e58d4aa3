// Ops that sort values into bins, or flat indices into coordinates.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/numbers.h"
#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

// If the result is a matrix, each row of values has bins of its own.
absl::StatusOr<Kernel> BincountKernel(KernelSetup& setup) {
  const DType dtype = setup.output_dtype();
  const DType index_type = setup.dtype(0);
  const bool only_marks = setup.attrs().Bool("binary_output");
  const RowUpdate update = RowUpdateFor(dtype, only_marks ? RowOp::kAssign : RowOp::kAdd);
  if (!IsReal(dtype) && !IsComplex(dtype)) return setup.Unsupported(dtype);
  if (!IsIndex(index_type)) return setup.Unsupported(index_type);
  const int64_t bins = setup.output_dims().back();
  const int64_t rows = ElementCount(setup.output_dims()) / bins;
  const int64_t columns = ElementCount(setup.dims(0)) / rows;
  const bool weighted = ElementCount(setup.dims(2)) > 0 && !only_marks;
  const RowLayout elements(dtype, 1);
  return Kernel{[=, one = StartOfFold(dtype, RowOp::kMul)](const KernelCall& call) {
    ZeroRow(dtype, call.outputs[0], rows * bins);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = row * columns; i < (row + 1) * columns; ++i) {
        const int64_t bin = IndexAt(index_type, call.inputs[0], i);
        if (bin < 0) return Invalid("cannot count the negative value ", bin);
        if (bin >= bins) continue;
        update(weighted ? elements.At(call.inputs[2], i) : one.raw(),
               elements.At(call.outputs[0], (row * bins) + bin), 1);
      }
    }
    return absl::OkStatus();
  }};
}

// Values outside the range go to the bin at that end.
absl::StatusOr<Kernel> HistogramKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  const DType count_type = setup.output_dtype();
  if (!IsReal(dtype)) return setup.Unsupported(dtype);
  if (!IsIndex(count_type)) return setup.Unsupported(count_type);
  const int64_t count = ElementCount(setup.dims(0));
  const int64_t bins = setup.output_dims()[0];
  return Kernel{[=](const KernelCall& call) {
    const double low = NumberAt(dtype, call.inputs[1], 0);
    const double high = NumberAt(dtype, call.inputs[1], 1);
    if (!(low < high)) return Invalid("value_range must rise, but is [", low, ",", high, "]");
    const double width = (high / bins) - (low / bins);
    void* const counts = call.outputs[0];
    ZeroRow(count_type, counts, bins);
    for (int64_t i = 0; i < count; ++i) {
      const double value = NumberAt(dtype, call.inputs[0], i);
      if (std::isnan(value)) return Invalid("values must not hold NaN");
      const double position = (value - low) / width;
      const auto bin = static_cast<int64_t>(position > 0 ? std::min(position, bins - 1.0) : 0);
      SetIndex(count_type, counts, bin, IndexAt(count_type, counts, bin) + 1);
    }
    return absl::OkStatus();
  }};
}

template <typename T>
Kernel BucketizeWith(const KernelSetup& setup) {
  return {[count = ElementCount(setup.dims(0)),
           boundaries = setup.attrs().List("boundaries").floats](const KernelCall& call) {
    call.pool.ParallelFor(count, 20, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const auto above =
            std::upper_bound(boundaries.begin(), boundaries.end(), call.Input<T>(0)[i]);
        call.Output<int32_t>()[i] = above - boundaries.begin();
      }
    });
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> BucketizeKernel(KernelSetup& setup) {
  absl::StatusOr<Kernel> kernel = setup.Unsupported(setup.dtype(0));
  VisitAmong<float, double, int32_t, int64_t>(
      setup.dtype(0), [&]<typename T>() { kernel = BucketizeWith<T>(setup); });
  return kernel;
}

// Like TensorFlow, it gives a negative index negative coordinates.
template <typename T>
absl::Status Unravel(const KernelCall& call, int64_t count, int64_t rank) {
  const std::span<const T> sizes(call.Input<T>(1), rank);
  T total = 1;
  for (const T size : sizes) {
    if (size < 1) return Invalid("dims must be positive, but has the size ", size);
    if (__builtin_mul_overflow(total, size, &total)) {
      return Invalid("the product of dims overflows");
    }
  }
  for (int64_t i = 0; i < count; ++i) {
    T rest = call.Input<T>(0)[i];
    if (rest >= total) return Invalid("index ", rest, " is not below ", total);
    for (int64_t axis = rank - 1; axis >= 0; rest /= sizes[axis--]) {
      call.Output<T>()[(axis * count) + i] = rest % sizes[axis];
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Kernel> UnravelIndexKernel(KernelSetup& setup) {
  if (!IsIndex(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  const auto unravel = setup.dtype(0) == DType::kInt32 ? Unravel<int32_t> : Unravel<int64_t>;
  return Kernel{[unravel, count = ElementCount(setup.dims(0)), rank = setup.dims(1)[0]](
                    const KernelCall& call) { return unravel(call, count, rank); }};
}

}  // namespace

void AddCountingKernels(KernelRegistry& registry) {
  registry.insert({
      {"Bincount", BincountKernel},
      {"DenseBincount", BincountKernel},
      {"HistogramFixedWidth", HistogramKernel},
      {"Bucketize", BucketizeKernel},
      {"UnravelIndex", UnravelIndexKernel},
  });
}

}  // namespace graphopt
