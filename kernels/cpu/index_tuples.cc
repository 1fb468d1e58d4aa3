// Ops that read or write the slices that tuples of indices name.

#include "absl/strings/str_join.h"
#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

// The tuples in one input, each of which indexes the first axes of a tensor.
class IndexTuples {
 public:
  static constexpr int64_t kOutside = -1;

  IndexTuples(const KernelSetup& setup, int input, const Dims& whole, int64_t count, int64_t parts)
      : input_(input),
        dtype_(setup.dtype(input)),
        count_(count),
        limits_(whole.begin(), whole.begin() + parts),
        rows_(setup.output_dtype(), ElementCount(std::span(whole).subspan(parts))) {}

  // For an input whose last axis runs over the parts of a tuple.
  static IndexTuples AlongLastAxis(const KernelSetup& setup, int input, const Dims& whole) {
    const std::span<const int64_t> dims = setup.dims(input);
    return {setup, input, whole, ElementCount(dims.first(dims.size() - 1)), dims.back()};
  }

  int64_t count() const { return count_; }
  const RowLayout& rows() const { return rows_; }

  // The row that a tuple names, or kOutside.
  int64_t Row(const KernelCall& call, int64_t tuple) const {
    int64_t row = 0;
    for (size_t axis = 0; axis < limits_.size(); ++axis) {
      const int64_t index = Part(call, tuple, axis);
      if (index < 0 || index >= limits_[axis]) return kOutside;
      row = (row * limits_[axis]) + index;
    }
    return row;
  }

  absl::Status Refuse(const KernelCall& call, int64_t tuple, std::string_view why) const {
    Dims parts(limits_.size());
    for (size_t axis = 0; axis < parts.size(); ++axis) parts[axis] = Part(call, tuple, axis);
    return Invalid("indices[", tuple, "] = [", absl::StrJoin(parts, ","), "] ", why);
  }

  absl::Status RefuseOutside(const KernelCall& call, int64_t tuple) const {
    return Refuse(call, tuple, absl::StrCat("is outside the sizes ", Shape::Of(limits_)));
  }

 private:
  int64_t Part(const KernelCall& call, int64_t tuple, size_t axis) const {
    return IndexAt(dtype_, call.inputs[input_], (tuple * limits_.size()) + axis);
  }

  int input_;
  DType dtype_;
  int64_t count_;
  Dims limits_;
  RowLayout rows_;
};

bool IgnoresBadIndices(const KernelSetup& setup) {
  return setup.attrs().String("bad_indices_policy") == "IGNORE";
}

absl::StatusOr<Kernel> GatherNdKernel(KernelSetup& setup) {
  if (!IsRowIndex(setup.dtype(1))) return setup.Unsupported(setup.dtype(1));
  const DType dtype = setup.dtype(0);
  const RowUpdate assign = RowUpdateFor(dtype, RowOp::kAssign);
  const IndexTuples tuples = IndexTuples::AlongLastAxis(setup, 1, setup.dims(0));
  return Kernel{[=, ignores = IgnoresBadIndices(setup)](const KernelCall& call) {
    const RowLayout rows = tuples.rows();
    for (int64_t i = 0; i < tuples.count(); ++i) {
      const int64_t row = tuples.Row(call, i);
      if (row != IndexTuples::kOutside) {
        assign(rows.At(call.inputs[0], row), rows.At(call.outputs[0], i), rows.width());
      } else if (ignores) {
        ZeroRow(dtype, rows.At(call.outputs[0], i), rows.width());
      } else {
        return tuples.RefuseOutside(call, i);
      }
    }
    return absl::OkStatus();
  }};
}

// The updates follow the indices. An input before them is the start, which is otherwise zero.
absl::StatusOr<Kernel> Scatter(const KernelSetup& setup, int indices, RowOp op) {
  if (!IsRowIndex(setup.dtype(indices))) return setup.Unsupported(setup.dtype(indices));
  const DType dtype = setup.output_dtype();
  const RowUpdate update = RowUpdateFor(dtype, op);
  if (update == nullptr) return setup.Unsupported(dtype);
  const int64_t total = ElementCount(setup.output_dims());
  const IndexTuples tuples = IndexTuples::AlongLastAxis(setup, indices, setup.output_dims());
  return Kernel{[=, ignores = IgnoresBadIndices(setup)](const KernelCall& call) {
    if (indices == 0) {
      ZeroRow(dtype, call.outputs[0], total);
    } else {
      CopyRow(dtype, call.inputs[0], call.outputs[0], total);
    }
    const RowLayout rows = tuples.rows();
    for (int64_t i = 0; i < tuples.count(); ++i) {
      const int64_t row = tuples.Row(call, i);
      if (row != IndexTuples::kOutside) {
        update(rows.At(call.inputs[indices + 1], i), rows.At(call.outputs[0], row), rows.width());
      } else if (!ignores) {
        return tuples.RefuseOutside(call, i);
      }
    }
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> ScatterNdKernel(KernelSetup& setup) {
  return Scatter(setup, 0, RowOp::kAdd);
}

template <RowOp op>
absl::StatusOr<Kernel> TensorScatterKernel(KernelSetup& setup) {
  return Scatter(setup, 1, op);
}

absl::StatusOr<Kernel> SparseToDenseKernel(KernelSetup& setup) {
  if (!IsIndex(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  const DType dtype = setup.output_dtype();
  const Dims& dense = setup.output_dims();
  const IndexTuples tuples(setup, 0, dense, setup.dims(0).empty() ? 1 : setup.dims(0)[0],
                           std::ssize(dense));
  const int64_t value_step = setup.dims(2).empty() ? 0 : 1;
  const bool checks_order = setup.attrs().Bool("validate_indices");
  return Kernel{[=, total = ElementCount(dense)](const KernelCall& call) {
    FillRow(dtype, call.inputs[3], call.outputs[0], total);
    const RowLayout elements = tuples.rows();
    int64_t previous = -1;
    for (int64_t i = 0; i < tuples.count(); ++i) {
      const int64_t at = tuples.Row(call, i);
      if (at == IndexTuples::kOutside) return tuples.RefuseOutside(call, i);
      if (checks_order && at <= previous) {
        return tuples.Refuse(call, i, at == previous ? "is repeated" : "is out of order");
      }
      CopyRow(dtype, elements.At(call.inputs[2], i * value_step), elements.At(call.outputs[0], at),
              1);
      previous = at;
    }
    return absl::OkStatus();
  }};
}

// Despite the ops' names, the input stays as it is. Indices wrap around.
template <RowOp op>
absl::StatusOr<Kernel> InplaceKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  const RowUpdate update = RowUpdateFor(dtype, op);
  if (update == nullptr) return setup.Unsupported(dtype);
  const int64_t size = setup.dims(0)[0];
  const int64_t count = setup.dims(1)[0];
  const RowLayout rows(dtype, ElementCount(setup.dims(0)) / size);
  return Kernel{[=](const KernelCall& call) {
    CopyRow(dtype, call.inputs[0], call.outputs[0], size * rows.width());
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = ((call.Input<int32_t>(1)[i] % size) + size) % size;
      update(rows.At(call.inputs[2], i), rows.At(call.outputs[0], row), rows.width());
    }
    return absl::OkStatus();
  }};
}

}  // namespace

void AddIndexTupleKernels(KernelRegistry& registry) {
  registry.insert({
      {"GatherNd", GatherNdKernel},
      {"ScatterNd", ScatterNdKernel},
      {"TensorScatterUpdate", TensorScatterKernel<RowOp::kAssign>},
      {"TensorScatterAdd", TensorScatterKernel<RowOp::kAdd>},
      {"TensorScatterSub", TensorScatterKernel<RowOp::kSub>},
      {"TensorScatterMin", TensorScatterKernel<RowOp::kMin>},
      {"TensorScatterMax", TensorScatterKernel<RowOp::kMax>},
      {"SparseToDense", SparseToDenseKernel},
      {"ScatterNdNonAliasingAdd", TensorScatterKernel<RowOp::kAdd>},
      {"InplaceUpdate", InplaceKernel<RowOp::kAssign>},
      {"InplaceAdd", InplaceKernel<RowOp::kAdd>},
      {"InplaceSub", InplaceKernel<RowOp::kSub>},
  });
}

}  // namespace graphopt
