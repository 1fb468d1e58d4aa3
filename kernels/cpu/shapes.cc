// Ops that read shapes, or compute with them.

#include <algorithm>
#include <cstring>
#include <vector>

#include "graph/shape_context.h"
#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/moves.h"

namespace graphopt {
namespace {

// Writes `values[i]` to output i.
Kernel IndexConstantsKernel(const KernelSetup& setup, std::span<const Dims> values) {
  std::vector<Tensor> results;
  results.reserve(values.size());
  for (int i = 0; i < setup.num_outputs(); ++i) {
    results.push_back(Tensor::OfIndices(setup.output_dtype(i), setup.output_dims(i), values[i]));
  }
  return {[results = std::move(results)](const KernelCall& call) {
    for (size_t i = 0; i < results.size(); ++i) {
      const size_t bytes = results[i].byte_size();
      if (bytes > 0) std::memcpy(call.outputs[i], results[i].raw(), bytes);
    }
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> ShapeKernel(KernelSetup& setup) {
  std::vector<Dims> shapes(setup.num_inputs());
  for (int i = 0; i < setup.num_inputs(); ++i) shapes[i] = setup.dims(i);
  return IndexConstantsKernel(setup, shapes);
}

absl::StatusOr<Kernel> SizeKernel(KernelSetup& setup) {
  return IndexConstantsKernel(setup, {{Dims{ElementCount(setup.dims(0))}}});
}

absl::StatusOr<Kernel> RankKernel(KernelSetup& setup) {
  return IndexConstantsKernel(setup, {{Dims{std::ssize(setup.dims(0))}}});
}

template <typename T>
absl::Status BroadcastSizes(std::span<const T> a, std::span<const T> b, T* result) {
  const size_t rank = std::max(a.size(), b.size());
  for (size_t back = 1; back <= rank; ++back) {
    const T x = back <= a.size() ? a[a.size() - back] : 1;
    const T y = back <= b.size() ? b[b.size() - back] : 1;
    if (x != y && x != 1 && y != 1) return Invalid("sizes ", x, " and ", y, " do not broadcast");
    result[rank - back] = x == 1 ? y : x;
  }
  return absl::OkStatus();
}

absl::StatusOr<Kernel> BroadcastArgsKernel(KernelSetup& setup) {
  const size_t a = setup.dims(0)[0];
  const size_t b = setup.dims(1)[0];
  absl::StatusOr<Kernel> kernel = setup.Unsupported(setup.dtype(0));
  VisitAmong<int32_t, int64_t>(setup.dtype(0), [&]<typename T>() {
    kernel = Kernel{[a, b](const KernelCall& call) {
      return BroadcastSizes<T>({call.Input<T>(0), a}, {call.Input<T>(1), b}, call.Output<T>());
    }};
  });
  return kernel;
}

// Equal shapes have empty results, and so need no kernel.
absl::StatusOr<Kernel> BroadcastGradientArgsKernel(KernelSetup& setup) {
  if (!IsIndex(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  const int64_t rank = std::max(setup.dims(0)[0], setup.dims(1)[0]);
  std::vector<Dims> unit_axes(2);
  for (const int i : {0, 1}) {
    ASSIGN_OR_RETURN(Dims sizes, setup.Integers(i));
    sizes.insert(sizes.begin(), rank - sizes.size(), 1);
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (sizes[axis] == 1) unit_axes[i].push_back(axis);
    }
  }
  return IndexConstantsKernel(setup, unit_axes);
}

absl::StatusOr<Kernel> ConcatOffsetKernel(KernelSetup& setup) {
  if (!IsIndex(setup.dtype(1))) return setup.Unsupported(setup.dtype(1));
  ASSIGN_OR_RETURN(const Dims given, setup.Integers(0));
  ASSIGN_OR_RETURN(Dims first, setup.Integers(1));
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given[0], static_cast<int>(first.size())));
  std::vector<Dims> offsets;
  Dims offset(first.size());
  for (int i = 1; i < setup.num_inputs(); ++i) {
    ASSIGN_OR_RETURN(const Dims sizes, setup.Integers(i));
    first[axis] = sizes[axis];
    if (sizes != first) return Invalid("shapes 0 and ", i - 1, " differ outside axis ", axis);
    offsets.push_back(offset);
    if (__builtin_add_overflow(offset[axis], sizes[axis], &offset[axis])) {
      return Invalid("the joined size overflows");
    }
  }
  return IndexConstantsKernel(setup, offsets);
}

template <typename T>
absl::Status Invert(const T* permutation, int64_t size, T* inverse) {
  std::fill_n(inverse, size, -1);
  for (int64_t i = 0; i < size; ++i) {
    const T index = permutation[i];
    if (index < 0 || index >= size) return Invalid(index, " is not in [0, ", size, ")");
    if (inverse[index] >= 0) return Invalid(index, " is in the permutation twice");
    inverse[index] = static_cast<T>(i);
  }
  return absl::OkStatus();
}

absl::StatusOr<Kernel> InvertPermutationKernel(KernelSetup& setup) {
  absl::StatusOr<Kernel> kernel = setup.Unsupported(setup.dtype(0));
  VisitAmong<int32_t, int64_t>(setup.dtype(0), [&]<typename T>() {
    kernel = Kernel{[size = setup.dims(0)[0]](const KernelCall& call) {
      return Invert(call.Input<T>(0), size, call.Output<T>());
    }};
  });
  return kernel;
}

}  // namespace

void AddShapeKernels(KernelRegistry& registry) {
  registry.insert({
      {"Shape", ShapeKernel},
      {"ShapeN", ShapeKernel},
      {"Size", SizeKernel},
      {"Rank", RankKernel},
      {"BroadcastArgs", BroadcastArgsKernel},
      {"BroadcastGradientArgs", BroadcastGradientArgsKernel},
      {"ConcatOffset", ConcatOffsetKernel},
      {"InvertPermutation", InvertPermutationKernel},
      {"Bitcast", CopyKernel},
  });
}

}  // namespace graphopt
