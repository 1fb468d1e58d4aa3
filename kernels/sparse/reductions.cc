// Sums and maxima of the entries of a sparse tensor. The zeros between entries take no part.

#include <algorithm>
#include <vector>

#include "kernels/containers/items.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

// The same entries with the indices that they have in the result, so that many may share one.
absl::StatusOr<SparseTensor> Project(const SparseTensor& sparse, const Dims& axes, bool keep_dims) {
  std::vector<bool> is_reduced(sparse.rank());
  for (const int64_t given : axes) {
    ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given, sparse.rank()));
    is_reduced[axis] = true;
  }
  auto project = [&](std::span<const int64_t> from, int64_t stand_in, auto to) {
    for (size_t axis = 0; axis < from.size(); ++axis) {
      if (!is_reduced[axis] || keep_dims) *to++ = is_reduced[axis] ? stand_in : from[axis];
    }
  };
  SparseTensor projected{.values = sparse.values};
  project(sparse.shape, 1, std::back_inserter(projected.shape));
  ASSIGN_OR_RETURN(projected.indices,
                   Tensor::Allocate(DType::kInt64, {sparse.count(), projected.rank()}));
  for (int64_t entry = 0, count = sparse.count(); entry < count; ++entry) {
    project(sparse.index(entry), 0, projected.index(entry).data());
  }
  return projected;
}

// Folds each run of entries with equal indices into one.
absl::StatusOr<SparseTensor> FoldRuns(const SparseTensor& sorted, RowOp op) {
  const DType dtype = sorted.values.dtype();
  const RowUpdate update = RowUpdateFor(dtype, op);
  if (update == nullptr) return NoKernelFor(dtype);
  const int64_t count = sorted.count();
  std::vector<int64_t> starts;
  for (int64_t entry = 0; entry < count; ++entry) {
    if (entry == 0 || !std::ranges::equal(sorted.index(entry - 1), sorted.index(entry))) {
      starts.push_back(entry);
    }
  }
  ASSIGN_OR_RETURN(SparseTensor folded, sorted.Select(starts));
  starts.push_back(count);
  const RowLayout elements(dtype, 1);
  for (size_t run = 0; run + 1 < starts.size(); ++run) {
    for (int64_t entry = starts[run] + 1; entry < starts[run + 1]; ++entry) {
      update(elements.At(sorted.values.raw(), entry), elements.At(folded.values.raw(), run), 1);
    }
  }
  return folded;
}

absl::StatusOr<Tensor> ToDense(const SparseTensor& sparse) {
  const DType dtype = sparse.values.dtype();
  RETURN_IF_ERROR(sparse.CheckBounds());
  ASSIGN_OR_RETURN(Tensor dense, ZerosOf(dtype, sparse.shape));
  const RowLayout elements(dtype, 1);
  for (int64_t entry = 0, count = sparse.count(); entry < count; ++entry) {
    CopyRow(dtype, elements.At(sparse.values.raw(), entry),
            elements.At(dense.raw(), FlatIndex(sparse.index(entry), sparse.shape)), 1);
  }
  return dense;
}

// The result is dense or sparse, as the op's signature has it.
template <RowOp op>
absl::Status Reduce(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(SparseTensor sparse, SparseTensor::Read(call));
  ASSIGN_OR_RETURN(sparse, Project(sparse, call.input(3).Integers(), attrs.Bool("keep_dims")));
  ASSIGN_OR_RETURN(sparse, sparse.Sorted());
  ASSIGN_OR_RETURN(sparse, FoldRuns(sparse, op));
  if (call.outputs.size() == 1) {
    ASSIGN_OR_RETURN(call.outputs[0], ToDense(sparse));
  } else {
    sparse.WriteTo(call);
  }
  return absl::OkStatus();
}

}  // namespace

void AddSparseReductionKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"SparseReduceMax", Guarded<Reduce<RowOp::kMax>>},
      {"SparseReduceMaxSparse", Guarded<Reduce<RowOp::kMax>>},
      {"SparseReduceSum", Guarded<Reduce<RowOp::kAdd>>},
      {"SparseReduceSumSparse", Guarded<Reduce<RowOp::kAdd>>},
  });
}

}  // namespace graphopt
