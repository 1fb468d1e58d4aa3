#include "kernels/parsing/column.h"

#include <algorithm>
#include <utility>

#include "graph/status_macros.h"
#include "kernels/cpu/rows.h"

namespace graphopt::parsing {
namespace {

absl::Status CheckTypes(const Column& column, DType dtype) {
  for (int64_t record = 0; record < column.records(); ++record) {
    for (const Feature& cell : column.CellsOf(record)) {
      if (cell.dtype() == dtype || cell.dtype() == DType::kUnknown) continue;
      return Invalid(column.Describe(record), " has ", cell.dtype(), " values, not ", dtype);
    }
  }
  return absl::OkStatus();
}

int64_t LongestCell(const Column& column) {
  int64_t longest = 0;
  for (const Feature& cell : column.cells) longest = std::max(longest, cell.size());
  return longest;
}

Dims StepCounts(const Column& column) {
  Dims counts(column.records());
  for (size_t i = 0; i < counts.size(); ++i) counts[i] = std::ssize(column.CellsOf(i));
  return counts;
}

int64_t MostSteps(const Column& column) {
  return column.records() == 0 ? 0 : std::ranges::max(StepCounts(column));
}

Dims BatchDims(const Column& column) { return column.is_batch ? Dims{column.records()} : Dims(); }

// Where each cell's values start among all of them, and where the last one's end.
Dims ValueStarts(const Column& column) {
  Dims starts = {0};
  for (const Feature& cell : column.cells) starts.push_back(starts.back() + cell.size());
  return starts;
}

absl::StatusOr<Tensor> AllValues(const Column& column, DType dtype) {
  RETURN_IF_ERROR(CheckTypes(column, dtype));
  const Dims starts = ValueStarts(column);
  ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(dtype, {starts.back()}));
  const RowLayout elements(dtype, 1);
  for (size_t i = 0; i < column.cells.size(); ++i) {
    column.cells[i].CopyTo(elements.At(values.raw(), starts[i]));
  }
  return values;
}

absl::Status WriteSplits(const Dims& splits, Slot slot, std::span<Tensor> results) {
  if (slot.dtype == DType::kInt32 && !splits.empty() && !std::in_range<int32_t>(splits.back())) {
    return Invalid(splits.back(), " values are too many for splits of i32");
  }
  ASSIGN_OR_RETURN(results[slot.index], Tensor::Allocate(slot.dtype, {std::ssize(splits)}));
  void* const entries = results[slot.index].raw();
  for (int64_t i = 0; i < std::ssize(splits); ++i) SetIndex(slot.dtype, entries, i, splits[i]);
  return absl::OkStatus();
}

// `length` is the size of an axis between the batch and the items, if there is one.
absl::StatusOr<Tensor> AllocateDense(const Column& column, const DenseFeature& feature,
                                     std::optional<int64_t> length) {
  RETURN_IF_ERROR(CheckTypes(column, feature.values.dtype));
  Dims dims = BatchDims(column);
  if (length) dims.push_back(*length);
  dims.insert(dims.end(), feature.item.begin(), feature.item.end());
  return Tensor::Allocate(feature.values.dtype, std::move(dims));
}

absl::Status WrongCount(const Column& column, int64_t record, const Feature& cell,
                        const DenseFeature& feature) {
  return Invalid(column.Describe(record), " has ", cell.size(), " values, which do not make ",
                 feature.has_any_length ? "whole items of " : "", "the shape ",
                 Shape::Of(feature.item));
}

absl::StatusOr<Tensor> FixedLength(const Column& column, const DenseFeature& feature,
                                   const Tensor& fallback) {
  if (fallback.size() > 0 && fallback.dims() != feature.item) {
    return Invalid("the default is ", fallback, ", but the shape is ", Shape::Of(feature.item));
  }
  ASSIGN_OR_RETURN(Tensor dense, AllocateDense(column, feature, std::nullopt));
  const RowLayout rows(dense.dtype(), ElementCount(feature.item));
  for (int64_t record = 0; record < column.records(); ++record) {
    const Feature& cell = column.cells[record];
    void* const row = rows.At(dense.raw(), record);
    if (cell.present()) {
      if (cell.size() != rows.width()) return WrongCount(column, record, cell, feature);
      cell.CopyTo(row);
    } else if (fallback.size() > 0) {
      CopyRow(dense.dtype(), fallback.raw(), row, rows.width());
    } else {
      return Invalid(column.Describe(record), " lacks it, and it has no default");
    }
  }
  return dense;
}

absl::StatusOr<Tensor> AnyLength(const Column& column, const DenseFeature& feature,
                                 const Tensor& padding) {
  if (padding.size() != 1) return Invalid("the padding must be one element, but is ", padding);
  const int64_t item_size = ElementCount(feature.item);
  for (int64_t record = 0; record < column.records(); ++record) {
    const Feature& cell = column.cells[record];
    const int64_t left_over = item_size == 0 ? cell.size() : cell.size() % item_size;
    if (left_over != 0) return WrongCount(column, record, cell, feature);
  }
  const RowLayout rows(padding.dtype(), LongestCell(column));
  ASSIGN_OR_RETURN(Tensor dense,
                   AllocateDense(column, feature, rows.width() / std::max<int64_t>(item_size, 1)));
  FillRow(dense.dtype(), padding.raw(), dense.raw(), dense.size());
  for (int64_t record = 0; record < column.records(); ++record) {
    column.cells[record].CopyTo(rows.At(dense.raw(), record));
  }
  return dense;
}

}  // namespace

std::string Column::Describe(int64_t record) const {
  if (names.empty() || names[record].empty()) return absl::StrCat("record ", record);
  return absl::StrCat("record ", record, " (", names[record], ")");
}

absl::Status WriteSparse(const Column& column, const SparseFeature& feature,
                         std::span<Tensor> results) {
  ASSIGN_OR_RETURN(const Tensor values, AllValues(column, feature.values.dtype));
  Dims shape = BatchDims(column);
  if (column.has_steps) shape.push_back(MostSteps(column));
  shape.push_back(LongestCell(column));
  const int64_t rank = std::ssize(shape);
  ASSIGN_OR_RETURN(const Tensor indices, Tensor::Allocate(DType::kInt64, {values.size(), rank}));
  auto* next = indices.data<int64_t>();
  for (int64_t record = 0; record < column.records(); ++record) {
    const std::span<const Feature> cells = column.CellsOf(record);
    for (int64_t step = 0; step < std::ssize(cells); ++step) {
      for (int64_t i = 0; i < cells[step].size(); ++i) {
        if (column.is_batch) *next++ = record;
        if (column.has_steps) *next++ = step;
        *next++ = i;
      }
    }
  }
  results[feature.indices.index] = indices;
  results[feature.values.index] = values;
  results[feature.shape.index] = Tensor::OfIndices(DType::kInt64, {rank}, shape);
  return absl::OkStatus();
}

absl::Status WriteRagged(const Column& column, const RaggedFeature& feature,
                         std::span<Tensor> results) {
  ASSIGN_OR_RETURN(results[feature.values.index], AllValues(column, feature.values.dtype));
  if (column.has_steps) {
    RETURN_IF_ERROR(WriteSplits(ValueStarts(column), *feature.step_splits, results));
  }
  if (!column.is_batch) return WriteSplits({}, feature.record_splits, results);
  return WriteSplits(column.has_steps ? column.starts : ValueStarts(column), feature.record_splits,
                     results);
}

absl::Status WriteDense(const Column& column, const DenseFeature& feature, const Tensor& fallback,
                        std::span<Tensor> results) {
  const auto make = feature.has_any_length ? AnyLength : FixedLength;
  ASSIGN_OR_RETURN(results[feature.values.index], make(column, feature, fallback));
  return absl::OkStatus();
}

absl::Status WriteDenseSteps(const Column& column, const DenseFeature& feature,
                             std::span<Tensor> results) {
  const int64_t length = MostSteps(column);
  ASSIGN_OR_RETURN(const Tensor dense, AllocateDense(column, feature, length));
  const RowLayout items(dense.dtype(), ElementCount(feature.item));
  ZeroRow(dense.dtype(), dense.raw(), dense.size());
  for (int64_t record = 0; record < column.records(); ++record) {
    int64_t item = record * length;
    for (const Feature& cell : column.CellsOf(record)) {
      if (cell.size() != items.width()) return WrongCount(column, record, cell, feature);
      cell.CopyTo(items.At(dense.raw(), item++));
    }
  }
  results[feature.values.index] = dense;
  if (feature.lengths) {
    results[feature.lengths->index] =
        Tensor::OfIndices(DType::kInt64, BatchDims(column), StepCounts(column));
  }
  return absl::OkStatus();
}

}  // namespace graphopt::parsing
