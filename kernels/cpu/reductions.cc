// A reduction is a series of passes, each of which folds the middle axis of [outer, size, inner].
// A long axis takes several. That bounds the error of a sum, and gives threads work in a way that
// does not depend on their number.

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/moves.h"
#include "kernels/cpu/widening.h"

namespace graphopt {
namespace {

enum class Fold { kSum, kMean, kProd, kMax, kMin };

template <Fold fold, typename T>
constexpr T Identity() {
  using Limits = std::numeric_limits<T>;
  if constexpr (fold == Fold::kMax) {
    return Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
  } else if constexpr (fold == Fold::kMin) {
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  } else {
    return fold == Fold::kProd ? 1 : 0;
  }
}

template <Fold fold>
struct Combine {
  template <typename T>
  T operator()(T a, T b) const {
    if constexpr (fold == Fold::kMax || fold == Fold::kMin) {
      const T other = (fold == Fold::kMax ? a > b : a < b) ? a : b;
      return std::isnan(a) ? a : other;
    } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      using Wrapping = std::make_unsigned_t<T>;
      return static_cast<T>((*this)(static_cast<Wrapping>(a), static_cast<Wrapping>(b)));
    } else {
      return fold == Fold::kProd ? a * b : a + b;
    }
  }
};

// Folds each `chunk` elements of the axis into one, so its result is [outer, chunks, inner].
struct Pass {
  static constexpr int64_t kRowChunk = 4096;
  static constexpr int64_t kColumnChunk = 256;
  static constexpr int64_t kTileColumns = 1024;

  explicit Pass(AxisSplit split)
      : input(split),
        chunk(std::min(split.size, split.inner == 1 ? kRowChunk : kColumnChunk)),
        chunks(CeilDiv(split.size, chunk)),
        tiles(CeilDiv(split.inner, kTileColumns)) {}

  int64_t tasks() const { return input.outer * chunks * tiles; }
  int64_t task_cost() const { return 8 + (chunk * std::min(input.inner, kTileColumns) / 4); }
  int64_t result_size() const { return input.outer * chunks * input.inner; }

  AxisSplit input;
  int64_t chunk;
  int64_t chunks;
  int64_t tiles;
};

std::vector<Pass> PlanPasses(Dims dims, const Dims& axes) {
  std::vector<bool> reduced(dims.size());
  for (const int64_t axis : axes) reduced[axis + (axis < 0 ? dims.size() : 0)] = true;
  std::vector<Pass> passes;
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (!reduced[axis]) continue;
    if (axis > 0 && (reduced[axis - 1] || dims[axis - 1] == 1)) {
      dims[axis - 1] *= std::exchange(dims[axis], 1);
      reduced[axis - 1] = true;
    }
    while (dims[axis] > 1) dims[axis] = passes.emplace_back(SplitAt(dims, axis)).chunks;
  }
  return passes;
}

template <Fold fold, typename T>
void FoldColumns(const T* __restrict from, int64_t rows, int64_t stride, int64_t columns,
                 T* __restrict to) {
  constexpr Combine<fold> kCombine;
  std::fill_n(to, columns, Identity<fold, T>());
  for (; rows >= 4; rows -= 4, from += 4 * stride) {
    for (int64_t i = 0; i < columns; ++i) {
      to[i] = kCombine(to[i], kCombine(kCombine(from[i], from[stride + i]),
                                       kCombine(from[(2 * stride) + i], from[(3 * stride) + i])));
    }
  }
  for (; rows > 0; --rows, from += stride) {
    for (int64_t i = 0; i < columns; ++i) to[i] = kCombine(to[i], from[i]);
  }
}

template <Fold fold, typename T>
void FoldTasks(const Pass& pass, const void* input, void* output, int64_t begin, int64_t end) {
  const int64_t size = pass.input.size;
  const int64_t inner = pass.input.inner;
  int64_t tile = begin % pass.tiles;
  int64_t chunk = begin / pass.tiles % pass.chunks;
  int64_t outer = begin / pass.tiles / pass.chunks;
  for (int64_t task = begin; task < end; ++task) {
    const int64_t row = chunk * pass.chunk;
    const int64_t rows = std::min(pass.chunk, size - row);
    const int64_t column = tile * Pass::kTileColumns;
    const T* from = static_cast<const T*>(input) + (((outer * size) + row) * inner) + column;
    T* to = static_cast<T*>(output) + (((outer * pass.chunks) + chunk) * inner) + column;
    if (inner == 1) {
      *to = FoldLanes(from, rows, Identity<fold, T>(), Combine<fold>());
    } else {
      FoldColumns<fold>(from, rows, inner, std::min(Pass::kTileColumns, inner - column), to);
    }
    if (++tile < pass.tiles) continue;
    tile = 0;
    if (++chunk < pass.chunks) continue;
    chunk = 0;
    ++outer;
  }
}

template <Fold fold>
GRAPHOPT_WIDE_VECTORS void FoldFloatTasks(const Pass& pass, const void* input, void* output,
                                          int64_t begin, int64_t end) {
  FoldTasks<fold, float>(pass, input, output, begin, end);
}

template <typename T>
void Divide(void* sums, int64_t count, int64_t divisor) {
  for (T& sum : std::span(static_cast<T*>(sums), count)) sum /= static_cast<T>(divisor);
}

struct Loops {
  void (*fold)(const Pass&, const void* input, void* output, int64_t begin, int64_t end) = nullptr;
  void (*divide)(void* sums, int64_t count, int64_t divisor) = nullptr;  // For a mean.
};

template <Fold fold>
Loops LoopsFor(DType dtype) {
  constexpr Fold kFold = fold == Fold::kMean ? Fold::kSum : fold;
  Loops loops;
  auto choose = [&]<typename T>() {
    if constexpr (std::is_same_v<T, float>) {
      loops.fold = FoldFloatTasks<kFold>;
    } else {
      loops.fold = FoldTasks<kFold, T>;
    }
    if (fold == Fold::kMean) loops.divide = Divide<T>;
  };
  VisitAmong<float, double, int32_t, int64_t, uint64_t>(dtype, choose);
  if constexpr (kFold == Fold::kSum || kFold == Fold::kProd) {
    if (dtype == DType::kComplex64) choose.template operator()<std::complex<float>>();
    if (dtype == DType::kComplex128) choose.template operator()<std::complex<double>>();
  }
  return loops;
}

Kernel PassesKernel(std::vector<Pass> passes, Loops loops, size_t element_bytes, int64_t folded) {
  size_t scratch_bytes = 0;
  for (size_t i = 0; i + 1 < passes.size(); ++i) {
    scratch_bytes += passes[i].result_size() * element_bytes;
  }
  auto run = [passes = std::move(passes), loops, element_bytes, folded](const KernelCall& call) {
    const void* from = call.inputs[0];
    char* scratch = static_cast<char*>(call.scratch);
    for (const Pass& pass : passes) {
      void* to = call.outputs[0];
      if (&pass != &passes.back()) {
        to = std::exchange(scratch, scratch + (pass.result_size() * element_bytes));
      }
      call.pool.ParallelFor(pass.tasks(), pass.task_cost(), [&](int64_t begin, int64_t end) {
        loops.fold(pass, from, to, begin, end);
      });
      from = to;
    }
    if (loops.divide != nullptr) loops.divide(call.outputs[0], passes.back().result_size(), folded);
    return absl::OkStatus();
  };
  return {std::move(run), scratch_bytes};
}

// The reduction of no elements.
template <Fold fold>
Tensor EmptyResult(DType dtype) {
  if (IsFloating(dtype)) {
    return Tensor::ScalarOf(dtype, fold == Fold::kMean ? NAN : Identity<fold, double>());
  }
  if (IsComplex(dtype)) {
    const double real = fold == Fold::kMean ? NAN : Identity<fold, double>();
    const Tensor parts = dtype == DType::kComplex64
                             ? Tensor::Of<float>({2}, {static_cast<float>(real), 0})
                             : Tensor::Of<double>({2}, {real, 0});
    return {dtype, {}, parts.buffer()};
  }
  Tensor result;
  VisitReal(dtype, [&]<typename T>() {
    if constexpr (std::is_integral_v<T>) result = Tensor::Scalar(Identity<fold, T>());
  });
  return result;
}

absl::StatusOr<Dims> GivenAxes(KernelSetup& setup) { return setup.Integers(1); }

absl::StatusOr<Dims> AxesButChannels(KernelSetup& setup) {
  Dims axes(setup.dims(0).size());
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(setup.attrs().String("data_format") == "NCHW" ? axes.begin() + 1 : axes.end() - 1);
  return axes;
}

template <Fold fold, auto axes_of = GivenAxes>
absl::StatusOr<Kernel> ReduceWith(KernelSetup& setup, Loops loops, DType wide) {
  if (loops.fold == nullptr) return setup.Unsupported(setup.dtype(0));
  const int64_t count = ElementCount(setup.dims(0));
  if (count == 0) return ConstantFillKernel(setup, EmptyResult<fold>(setup.dtype(0)));
  const int64_t folded = count / ElementCount(setup.output_dims());
  if (folded == 1) return CopyKernel(setup);
  ASSIGN_OR_RETURN(const Dims axes, axes_of(setup));
  return WithWideTypes(setup, wide, wide,
                       PassesKernel(PlanPasses(setup.dims(0), axes), loops, SizeOf(wide), folded));
}

template <Fold fold, auto axes_of = GivenAxes>
absl::StatusOr<Kernel> ReductionKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (dtype == DType::kBool) return setup.Unsupported(dtype);
  // A mean of integers fits their dtype even where their sum does not.
  const DType wide =
      fold == Fold::kMean && dtype == DType::kInt32 ? DType::kInt64 : WideType(dtype);
  return ReduceWith<fold, axes_of>(setup, LoopsFor<fold>(wide), wide);
}

// Splits each axis into (copy, index), and sums the copies.
absl::StatusOr<Kernel> TileGradKernel(KernelSetup& setup) {
  const Dims& sizes = setup.output_dims();
  Dims split;
  Dims copies;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    copies.push_back(std::ssize(split));
    split.insert(split.end(), {setup.dims(0)[axis] / sizes[axis], sizes[axis]});
  }
  const Tensor axes = Tensor::OfIndices(DType::kInt64, {std::ssize(copies)}, copies);
  const Operand inputs[] = {{setup.dtype(0), split}, {axes.dtype(), axes.dims(), axes}};
  const Operand outputs[] = {{setup.dtype(0), sizes}};
  KernelSetup sum(setup.op(), setup.attrs(), inputs, outputs, setup.runtime());
  return ReductionKernel<Fold::kSum>(sum);
}

// All and Any are the least and the greatest of bytes that are 0 or 1.
template <Fold fold>
absl::StatusOr<Kernel> LogicalKernel(KernelSetup& setup) {
  return ReduceWith<fold>(setup, {FoldTasks<fold, uint8_t>}, DType::kBool);
}

}  // namespace

void AddReductionKernels(KernelRegistry& registry) {
  registry.insert({
      {"Sum", ReductionKernel<Fold::kSum>},
      {"BiasAddGrad", ReductionKernel<Fold::kSum, AxesButChannels>},
      {"TileGrad", TileGradKernel},
      {"Mean", ReductionKernel<Fold::kMean>},
      {"Prod", ReductionKernel<Fold::kProd>},
      {"Max", ReductionKernel<Fold::kMax>},
      {"Min", ReductionKernel<Fold::kMin>},
      {"All", LogicalKernel<Fold::kMin>},
      {"Any", LogicalKernel<Fold::kMax>},
  });
}

}  // namespace graphopt
