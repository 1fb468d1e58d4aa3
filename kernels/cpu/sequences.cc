// Ops that work along axes: running sums, rotations, reversals, folded margins and even steps.

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/widening.h"

namespace graphopt {
namespace {

struct Scan {
  AxisSplit split;
  bool exclusive;
  bool reverse;
};

using ScanLoop = void (*)(const KernelCall&, const Scan&, int64_t begin, int64_t end);

// The ways to scan: where each starts, and what it does with two numbers.
struct Adding : std::plus<> {
  static constexpr float kStart = 0;
};

struct Multiplying : std::multiplies<> {
  static constexpr float kStart = 1;
};

struct AddingExponentials {
  static constexpr float kStart = -std::numeric_limits<float>::infinity();

  template <typename T>
  T operator()(T a, T b) const {
    if (a == kStart && b == kStart) return a;
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }
};

template <typename Combine, typename T>
void ScanBlocks(const KernelCall& call, const Scan& scan, int64_t begin, int64_t end) {
  const Combine combine{};
  const T start = Combine::kStart;
  const int64_t size = scan.split.size;
  const int64_t inner = scan.split.inner;
  const int64_t step = scan.reverse ? -inner : inner;
  const int64_t lag = scan.exclusive ? step : 0;
  for (int64_t block = begin; block < end; ++block) {
    const int64_t first = ((block * size) + (scan.reverse ? size - 1 : 0)) * inner;
    const T* __restrict from = call.Input<T>(0) + first;
    T* __restrict to = call.Output<T>() + first;
    for (int64_t i = 0; i < inner; ++i) to[i] = scan.exclusive ? start : combine(start, from[i]);
    if (inner == 1) {
      T total = *to;
      for (int64_t at = step; at != size * step; at += step) {
        to[at] = total = combine(total, from[at - lag]);
      }
      continue;
    }
    for (int64_t row = step; row != size * step; row += step) {
      for (int64_t at = row; at < row + inner; ++at)
        to[at] = combine(to[at - step], from[at - lag]);
    }
  }
}

// Signed integers wrap as unsigned ones do.
template <typename Combine>
ScanLoop ScanLoopFor(DType dtype) {
  if (dtype == DType::kFloat) return ScanBlocks<Combine, float>;
  if (dtype == DType::kDouble) return ScanBlocks<Combine, double>;
  if constexpr (!std::is_same_v<Combine, AddingExponentials>) {
    if (dtype == DType::kInt32) return ScanBlocks<Combine, uint32_t>;
    if (IsInteger(dtype)) return ScanBlocks<Combine, uint64_t>;
    if (dtype == DType::kComplex64) return ScanBlocks<Combine, std::complex<float>>;
    if (dtype == DType::kComplex128) return ScanBlocks<Combine, std::complex<double>>;
  }
  return nullptr;
}

template <typename Combine>
absl::StatusOr<Kernel> ScanKernel(KernelSetup& setup) {
  const DType wide = WideType(setup.dtype(0));
  const ScanLoop loop = ScanLoopFor<Combine>(wide);
  if (loop == nullptr || setup.dtype(0) == DType::kBool) return setup.Unsupported(setup.dtype(0));
  ASSIGN_OR_RETURN(const Dims axis, setup.Integers(1));
  const Scan scan{SplitAt(setup.dims(0), axis[0]), setup.attrs().Bool("exclusive"),
                  setup.attrs().Bool("reverse")};
  auto run = [loop, scan](const KernelCall& call) {
    call.pool.ParallelFor(scan.split.outer, 2 * scan.split.size * scan.split.inner,
                          [&](int64_t begin, int64_t end) { loop(call, scan, begin, end); });
    return absl::OkStatus();
  };
  return WithWideTypes(setup, wide, wide, {run});
}

// The place in `target` of the row at `row` in `source`, when `move` says where each axis of an
// index goes. Rows are counted over the first `axes` axes.
int64_t MovedRow(int64_t row, size_t axes, const Dims& source, const Dims& target,
                 absl::FunctionRef<int64_t(size_t axis, int64_t index)> move) {
  int64_t moved = 0;
  int64_t stride = 1;
  for (size_t axis = axes; axis-- > 0; row /= source[axis], stride *= target[axis]) {
    moved += stride * move(axis, row % source[axis]);
  }
  return moved;
}

absl::StatusOr<Kernel> RollKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  const DType shift_type = setup.dtype(1);
  if (!IsIndex(shift_type)) return setup.Unsupported(shift_type);
  const Dims& dims = setup.dims(0);
  ASSIGN_OR_RETURN(Dims axes, setup.Integers(2));
  int64_t last = 0;
  for (int64_t& axis : axes) last = std::max(last, axis += axis < 0 ? std::ssize(dims) : 0);
  const AxisSplit split = SplitAt(dims, last);
  return Kernel{[=](const KernelCall& call) {
    Dims shifts(dims.size());
    for (size_t i = 0; i < axes.size(); ++i) {
      const int64_t size = dims[axes[i]];
      const int64_t more = IndexAt(shift_type, call.inputs[1], i) % size;
      shifts[axes[i]] = (shifts[axes[i]] + more + size) % size;
    }
    auto shifted = [&](size_t axis, int64_t index) { return (index + shifts[axis]) % dims[axis]; };
    const RowLayout slices(dtype, split.inner);
    const int64_t wrapped = shifts[last];
    const int64_t kept = split.size - wrapped;
    for (int64_t row = 0; row < split.outer; ++row) {
      const void* from = slices.At(call.inputs[0], row * split.size);
      void* to = slices.At(call.outputs[0], MovedRow(row, last, dims, dims, shifted) * split.size);
      CopyRow(dtype, from, slices.At(to, wrapped), kept * split.inner);
      CopyRow(dtype, slices.At(from, kept), to, wrapped * split.inner);
    }
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> ReverseSequenceKernel(KernelSetup& setup) {
  const DType length_type = setup.dtype(1);
  if (!IsIndex(length_type)) return setup.Unsupported(length_type);
  const int64_t batch_axis = setup.attrs().Int("batch_dim");
  const int64_t step_axis = setup.attrs().Int("seq_dim");
  const AxisSplit batch = SplitAt(setup.dims(0), batch_axis);
  const AxisSplit steps = SplitAt(setup.dims(0), step_axis);
  const RowLayout rows(setup.dtype(0), std::min(batch.inner, steps.inner));
  const int64_t count = ElementCount(setup.dims(0)) / rows.width();
  const int64_t batch_stride = batch.inner / rows.width();
  const int64_t step_stride = steps.inner / rows.width();
  const RowUpdate assign = RowUpdateFor(setup.dtype(0), RowOp::kAssign);
  return Kernel{[=](const KernelCall& call) {
    for (int64_t i = 0; i < batch.size; ++i) {
      const int64_t length = IndexAt(length_type, call.inputs[1], i);
      if (length < 0 || length > steps.size) {
        return Invalid("seq_lengths[", i, "] = ", length, " is not in [0, ", steps.size, "]");
      }
    }
    call.pool.ParallelFor(count, 40 + (rows.width() / 4), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t length =
            IndexAt(length_type, call.inputs[1], row / batch_stride % batch.size);
        const int64_t step = row / step_stride % steps.size;
        const int64_t distance = step < length ? length - 1 - (2 * step) : 0;
        assign(rows.At(call.inputs[0], row + (distance * step_stride)),
               rows.At(call.outputs[0], row), rows.width());
      }
    });
    return absl::OkStatus();
  }};
}

// Adds each element of the margins to the one that it mirrors.
absl::StatusOr<Kernel> MirrorPadGradKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  const RowUpdate add = RowUpdateFor(dtype, RowOp::kAdd);
  if (add == nullptr) return setup.Unsupported(dtype);
  ASSIGN_OR_RETURN(const Dims paddings, setup.Integers(1));
  const int64_t gap = setup.attrs().String("mode") == "REFLECT" ? 1 : 0;
  const Dims& padded = setup.dims(0);
  const Dims& inner = setup.output_dims();
  size_t axes = inner.size();
  while (axes > 0 && inner[axes - 1] == padded[axes - 1]) --axes;
  const RowLayout rows(dtype, ElementCount(std::span(inner).subspan(axes)));
  const int64_t count = ElementCount(padded) / rows.width();
  return Kernel{[=](const KernelCall& call) {
    auto mirrored = [&](size_t axis, int64_t index) {
      index -= paddings[2 * axis];
      if (index < 0) return gap - 1 - index;
      return index < inner[axis] ? index : (2 * inner[axis]) - 1 - gap - index;
    };
    ZeroRow(dtype, call.outputs[0], ElementCount(inner));
    for (int64_t row = 0; row < count; ++row) {
      add(rows.At(call.inputs[0], row),
          rows.At(call.outputs[0], MovedRow(row, axes, padded, inner, mirrored)), rows.width());
    }
    return absl::OkStatus();
  }};
}

template <typename T>
Kernel LinSpaceWith(int64_t count) {
  return {[count](const KernelCall& call) {
    const T start = *call.Input<T>(0);
    const T stop = *call.Input<T>(1);
    const T step = (stop - start) / static_cast<T>(count - 1);
    T* const values = call.Output<T>();
    for (int64_t i = 1; i < count - 1; ++i) values[i] = start + (step * static_cast<T>(i));
    values[count - 1] = stop;
    values[0] = start;
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> LinSpaceKernel(KernelSetup& setup) {
  if (setup.dtype(0) == DType::kFloat) return LinSpaceWith<float>(setup.output_dims()[0]);
  if (setup.dtype(0) == DType::kDouble) return LinSpaceWith<double>(setup.output_dims()[0]);
  return setup.Unsupported(setup.dtype(0));
}

}  // namespace

void AddSequenceKernels(KernelRegistry& registry) {
  registry.insert({
      {"Cumsum", ScanKernel<Adding>},
      {"Cumprod", ScanKernel<Multiplying>},
      {"CumulativeLogsumexp", ScanKernel<AddingExponentials>},
      {"Roll", RollKernel},
      {"ReverseSequence", ReverseSequenceKernel},
      {"MirrorPadGrad", MirrorPadGradKernel},
      {"LinSpace", LinSpaceKernel},
  });
}

}  // namespace graphopt
