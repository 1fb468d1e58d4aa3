// Ops that read or write the slices that indices name.

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "executor/gpu/formulas.h"
#include "executor/gpu/indexing_kernels.h"

namespace graphopt {
namespace {

// The slices of a tensor that some tuples name, as rows of a matrix.
struct Rows {
  Term targets;  // A vector of int64.
  int64_t count = 1;
};

// Each row of the matrix `tuples` indexes the first axes of `whole`. One that is outside fails the
// step, unless the node ignores such.
Rows RowsOf(const Term& tuples, const Dims& whole) {
  Formula& f = tuples.formula();
  const int64_t number = tuples.dims()[0];
  Term row = f.Scalar(DType::kInt64, 0);
  Term inside = f.Scalar(DType::kBool, 1);
  int64_t count = 1;
  for (int64_t axis = 0; axis < tuples.dims()[1]; ++axis) {
    const Term part = tuples.Sliced({{{0, 1, number}, {axis, 1, 1}}}).As(DType::kInt64);
    const auto limit = static_cast<double>(whole[axis]);
    inside = Map("LogicalAnd", {inside, Map("LogicalAnd", {Compare("GreaterEqual", part, 0),
                                                           Compare("Less", part, limit)})});
    row = axis == 0 ? part : (row * limit) + part;
    count *= whole[axis];
  }
  const bool ignores = f.attrs().String("bad_indices_policy") == "IGNORE";
  return {Select(inside, row, ignores ? -1 : static_cast<double>(count)).Reshaped({number}), count};
}

// Nothing if the tuples have no parts.
std::optional<Rows> RowsOfLastAxis(const Term& indices, const Dims& whole) {
  if (indices.rank() == 0 || indices.size() == 0) return std::nullopt;
  const int64_t parts = indices.dims().back();
  return RowsOf(indices.Reshaped({indices.size() / parts, parts}), whole);
}

// `start` is a scalar, or has the sizes `whole`.
Terms Scatter(std::string_view combiner, const Term& start, const Rows& rows, const Term& updates,
              const Dims& whole) {
  const absl::StatusOr<KernelSource> kernel =
      ScatterKernel({updates.dtype(), combiner, rows.count, ElementCount(whole) / rows.count,
                     rows.targets.size(), start.rank() == 0});
  if (!kernel.ok()) return {};
  return {
      start.formula().Launch({*kernel}, {{start, rows.targets, updates}}, updates.dtype(), whole)};
}

Terms GatherNd(Formula& f) {
  const Term params = f.input(0);
  const std::optional<Rows> rows = RowsOfLastAxis(f.input(1), params.dims());
  if (!rows || f.attrs().String("bad_indices_policy") == "IGNORE") return {};
  return {params.Reshaped({rows->count, params.size() / rows->count}).Gathered(rows->targets, 0)};
}

Terms SegmentSum(Formula& f) {
  const Rows rows = {f.input(1).As(DType::kInt64), f.result_dims()[0]};
  return Scatter("AddV2", f.Scalar(f.input(0).dtype(), 0), rows, f.input(0), f.result_dims());
}

Terms ScatterNd(Formula& f) {
  const std::optional<Rows> rows = RowsOfLastAxis(f.input(0), f.result_dims());
  return rows
             ? Scatter("AddV2", f.Scalar(f.input(1).dtype(), 0), *rows, f.input(1), f.result_dims())
             : Terms();
}

Terms TensorScatter(Formula& f, std::string_view combiner) {
  const std::optional<Rows> rows = RowsOfLastAxis(f.input(1), f.result_dims());
  return rows ? Scatter(combiner, f.input(0), *rows, f.input(2), f.result_dims()) : Terms();
}

// No shape rule has seen the variable.
Terms VariableScatter(Formula& f, std::string_view combiner) {
  const Term variable = f.input(0);
  const Term indices = f.input(1);
  const Term updates = f.input(2);
  const Dims whole = variable.dims();
  if (whole.empty() || !IsIndex(indices.dtype()) || updates.dtype() != variable.dtype()) return {};
  Dims slices = indices.dims();
  slices.insert(slices.end(), whole.begin() + 1, whole.end());
  if (updates.rank() > 0 && updates.dims() != slices) return {};
  return Scatter(combiner, variable, RowsOf(indices.Reshaped({indices.size(), 1}), whole),
                 updates.Broadcast(slices), whole);
}

}  // namespace

void AddScatterFormulas(FormulaTable& table) {
  table.ops.insert({
      {"GatherNd", GatherNd},
      {"UnsortedSegmentSum", SegmentSum},
      {"ScatterNd", ScatterNd},
      {"TensorScatterUpdate", [](Formula& f) { return TensorScatter(f, ""); }},
      {"TensorScatterAdd", [](Formula& f) { return TensorScatter(f, "AddV2"); }},
      {"TensorScatterSub", [](Formula& f) { return TensorScatter(f, "Sub"); }},
  });
  auto add = [&](const char* reference, const char* resource, FormulaWriter write) {
    table.updates.insert({{reference, write}, {resource, write}});
  };
  add("ScatterUpdate", "ResourceScatterUpdate", [](Formula& f) { return VariableScatter(f, ""); });
  add("ScatterAdd", "ResourceScatterAdd", [](Formula& f) { return VariableScatter(f, "AddV2"); });
  add("ScatterSub", "ResourceScatterSub", [](Formula& f) { return VariableScatter(f, "Sub"); });
  add("ScatterMul", "ResourceScatterMul", [](Formula& f) { return VariableScatter(f, "Mul"); });
}

}  // namespace graphopt
