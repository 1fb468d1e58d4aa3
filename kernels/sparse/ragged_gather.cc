// RaggedGather.

#include <vector>

#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/partition.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

absl::StatusOr<int64_t> TotalSize(std::span<const Run> runs, DType split_type) {
  const int64_t most = split_type == DType::kInt32 ? INT32_MAX : INT64_MAX - 1;
  int64_t total = 0;
  for (const Run run : runs) {
    if (run.size() > most - total) return Invalid("the result has more than ", most, " items");
    total += run.size();
  }
  return total;
}

// The splits that an axis of the indices becomes, whose rows are all of one length.
absl::StatusOr<Tensor> UniformSplits(DType dtype, int64_t rows, int64_t length) {
  RETURN_IF_ERROR(TotalSize({{Run{0, rows * length}}}, dtype).status());
  ASSIGN_OR_RETURN(Tensor splits, Tensor::Allocate(dtype, {rows + 1}));
  for (int64_t row = 0; row <= rows; ++row) SetIndex(dtype, splits.raw(), row, row * length);
  return splits;
}

// The splits of the rows in `runs`, one after another. The caller checks that the last one fits.
absl::StatusOr<Tensor> GatherSplits(DType dtype, const Partition& level,
                                    std::span<const Run> runs) {
  ASSIGN_OR_RETURN(const int64_t rows, TotalSize(runs, dtype));
  ASSIGN_OR_RETURN(Tensor splits, Tensor::Allocate(dtype, {rows + 1}));
  int64_t place = 0;
  uint64_t end = 0;
  SetIndex(dtype, splits.raw(), place++, 0);
  for (const Run run : runs) {
    for (int64_t row = run.begin; row < run.end; ++row) {
      end += level.Row(row).size();
      SetIndex(dtype, splits.raw(), place++, end);
    }
  }
  return splits;
}

absl::StatusOr<Tensor> GatherValues(const Tensor& values, std::span<const Run> runs,
                                    DType split_type) {
  Dims dims = values.dims();
  ASSIGN_OR_RETURN(dims[0], TotalSize(runs, split_type));
  ASSIGN_OR_RETURN(Tensor gathered, Tensor::Allocate(values.dtype(), dims));
  const RowLayout rows(values.dtype(), DenseStrides(dims)[0]);
  int64_t place = 0;
  for (const Run run : runs) {
    CopyRow(values.dtype(), rows.At(values.raw(), run.begin), rows.At(gathered.raw(), place),
            run.size() * rows.width());
    place += run.size();
  }
  return gathered;
}

// Each index picks a run of one row, whose items are a run at each level below.
absl::Status Gather(const AttrMap& attrs, const TensorCall& call) {
  const DType split_type = attrs.Type("Tsplits");
  const std::span<const Tensor* const> params = call.inputs.first(call.inputs.size() - 1);
  const Tensor& indices = *call.inputs.back();
  ASSIGN_OR_RETURN(const std::vector<Partition> levels, NestedSplits(params));
  std::vector<Run> runs;
  for (const int64_t index : indices.Integers()) {
    if (index < 0 || index >= levels[0].rows()) {
      return Invalid("indices[", runs.size(), "] = ", index, " is not in [0, ", levels[0].rows(),
                     ")");
    }
    runs.push_back({index, index + 1});
  }
  auto result = call.outputs.begin();
  for (int axis = 1; axis < indices.rank(); ++axis) {
    const int64_t rows = ElementCount(std::span(indices.dims()).first(axis));
    ASSIGN_OR_RETURN(*result++, UniformSplits(split_type, rows, indices.dims()[axis]));
  }
  for (const Partition& level : levels) {
    // A scalar index takes the outermost axis away.
    if (indices.rank() > 0 || &level != levels.data()) {
      ASSIGN_OR_RETURN(*result++, GatherSplits(split_type, level, runs));
    }
    for (Run& run : runs) run = level.Rows(run);
  }
  ASSIGN_OR_RETURN(*result, GatherValues(*params.back(), runs, split_type));
  return absl::OkStatus();
}

}  // namespace

void AddRaggedGatherKernel(TensorKernelRegistry& registry) {
  registry.emplace("RaggedGather", Guarded<Gather>);
}

}  // namespace graphopt
