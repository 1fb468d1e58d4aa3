// How often each integer comes in each row of a dense, sparse or ragged tensor.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/partition.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

struct Samples {
  Dims values;
  std::vector<int64_t> row_ids;  // One for each value.
  std::optional<int64_t> rows;   // A vector has none, and then all row ids are 0.
};

absl::StatusOr<Samples> SamplesOf(const Tensor& values) {
  if (!IsIndex(values.dtype())) return NoKernelFor(values.dtype());
  Samples samples = {values.Integers(), std::vector<int64_t>(values.size())};
  if (std::ranges::any_of(samples.values, [](int64_t value) { return value < 0; })) {
    return Invalid("cannot count a negative value");
  }
  return samples;
}

absl::StatusOr<Samples> DenseSamples(const TensorCall& call) {
  const Tensor& values = call.input(0);
  if (values.rank() != 1 && values.rank() != 2)
    return Invalid("values must have rank 1 or 2, but are ", values);
  ASSIGN_OR_RETURN(Samples samples, SamplesOf(values));
  if (values.rank() == 1) return samples;
  samples.rows = values.dims()[0];
  for (int64_t i = 0; i < values.size(); ++i) samples.row_ids[i] = i / values.dims()[1];
  return samples;
}

absl::StatusOr<Samples> SparseSamples(const TensorCall& call) {
  ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::Read(call));
  if (sparse.rank() == 0) return Invalid("a scalar has nothing to count");
  RETURN_IF_ERROR(sparse.CheckBounds());
  ASSIGN_OR_RETURN(Samples samples, SamplesOf(sparse.values));
  if (sparse.rank() == 1) return samples;
  samples.rows = sparse.shape[0];
  for (int64_t i = 0; i < sparse.count(); ++i) samples.row_ids[i] = sparse.index(i)[0];
  return samples;
}

absl::StatusOr<Samples> RaggedSamples(const TensorCall& call) {
  ASSIGN_OR_RETURN(Samples samples, SamplesOf(call.input(1)));
  const int64_t count = std::ssize(samples.values);
  ASSIGN_OR_RETURN(const Partition partition, Partition::OfSplits(call.input(0), count));
  samples.rows = partition.rows();
  if (partition.Rows({0, *samples.rows}).size() != count)
    return Invalid("splits must go from 0 to ", count);
  for (int64_t row = 0; row < *samples.rows; ++row) {
    std::fill_n(samples.row_ids.begin() + partition.Row(row).begin, partition.Row(row).size(), row);
  }
  return samples;
}

using Reader = absl::StatusOr<Samples> (*)(const TensorCall&);

// Adds each sample's weight, or 1, to the element of `counts` that `place` gives it, unless that is
// negative. The weights are the last input.
absl::Status Tally(const AttrMap& attrs, const TensorCall& call, int64_t samples,
                   absl::FunctionRef<int64_t(int64_t)> place, const Tensor& counts) {
  const Tensor& weights = *call.inputs.back();
  const DType dtype = counts.dtype();
  if (!IsReal(dtype)) return NoKernelFor(dtype);
  if (weights.size() != 0 && weights.size() != samples)
    return Invalid("weights are ", weights, ", but there are ", samples, " values");
  const bool only_marks = attrs.Bool("binary_output");
  const RowUpdate update = RowUpdateFor(dtype, only_marks ? RowOp::kAssign : RowOp::kAdd);
  const Tensor one = StartOfFold(dtype, RowOp::kMul);
  const RowLayout elements(dtype, 1);
  ZeroRow(dtype, counts.raw(), counts.size());
  for (int64_t i = 0; i < samples; ++i) {
    const int64_t at = place(i);
    const void* const weight =
        weights.size() == 0 || only_marks ? one.raw() : elements.At(weights.raw(), i);
    if (at >= 0) update(weight, elements.At(counts.raw(), at), 1);
  }
  return absl::OkStatus();
}

template <Reader read>
absl::Status Bincount(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const Samples samples, read(call));
  const int64_t bins = call.inputs.last(2)[0]->Integers()[0];
  ASSIGN_OR_RETURN(call.outputs[0],
                   Tensor::Allocate(call.inputs.back()->dtype(),
                                    samples.rows ? Dims{*samples.rows, bins} : Dims{bins}));
  auto place = [&](int64_t i) {
    return samples.values[i] < bins ? (samples.row_ids[i] * bins) + samples.values[i] : -1;
  };
  return Tally(attrs, call, std::ssize(samples.values), place, call.outputs[0]);
}

template <Reader read>
absl::Status CountSparsely(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const Samples samples, read(call));
  const int64_t max_length = attrs.Int("maxlength");
  const int64_t end = max_length < 0 ? INT64_MAX : max_length;
  auto cell_of = [&](int64_t i) { return std::pair(samples.row_ids[i], samples.values[i]); };
  std::map<std::pair<int64_t, int64_t>, int64_t> entries;
  int64_t width = std::max<int64_t>(attrs.Int("minlength"), 1);
  for (int64_t i = 0; i < std::ssize(samples.values); ++i) {
    if (samples.values[i] >= end) continue;
    entries[cell_of(i)];
    width = std::max(width, samples.values[i] + 1);
  }
  if (max_length >= 0) width = max_length;
  ASSIGN_OR_RETURN(const SparseTensor counts,
                   SparseTensor::Allocate(call.inputs.back()->dtype(), std::ssize(entries),
                                          samples.rows ? Dims{*samples.rows, width} : Dims{width}));
  for (int64_t next = 0; auto& [cell, entry] : entries) {
    entry = next++;
    counts.index(entry).front() = cell.first;
    counts.index(entry).back() = cell.second;
  }
  counts.WriteTo(call);
  auto place = [&](int64_t i) { return samples.values[i] < end ? entries.at(cell_of(i)) : -1; };
  return Tally(attrs, call, std::ssize(samples.values), place, counts.values);
}

}  // namespace

void AddSparseCountingKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"DenseCountSparseOutput", Guarded<CountSparsely<DenseSamples>>},
      {"RaggedBincount", Guarded<Bincount<RaggedSamples>>},
      {"RaggedCountSparseOutput", Guarded<CountSparsely<RaggedSamples>>},
      {"SparseBincount", Guarded<Bincount<SparseSamples>>},
      {"SparseCountSparseOutput", Guarded<CountSparsely<SparseSamples>>},
  });
}

}  // namespace graphopt
