#ifndef KERNELS_SPARSE_PARTITION_H_
#define KERNELS_SPARSE_PARTITION_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/tensor.h"

namespace graphopt {

// The items from `begin` up to `end`.
struct Run {
  int64_t size() const { return end - begin; }

  int64_t begin, end;
};

// One axis of a ragged tensor: how the items of the next level, or the values, make up rows.
class Partition {
 public:
  // There are `items`, of which the rows may leave some out.
  static absl::StatusOr<Partition> OfSplits(const Tensor& splits, int64_t items);
  static absl::StatusOr<Partition> OfRowIds(const Tensor& ids, int64_t items);

  // Row ids do not say how many empty rows follow the last.
  int64_t rows() const;
  // The items of a row. One beyond the last is empty.
  Run Row(int64_t row) const;
  int64_t LongestRow() const;
  // The items of adjacent rows, which must exist, of a partition by splits.
  Run Rows(Run rows) const { return {entries_[rows.begin], entries_[rows.end]}; }

 private:
  Partition(Dims entries, bool by_splits) : entries_(std::move(entries)), by_splits_(by_splits) {}

  Dims entries_;
  bool by_splits_;
};

// The partitions of a ragged tensor, outermost first, from its splits and the values after them.
absl::StatusOr<std::vector<Partition>> NestedSplits(std::span<const Tensor* const> inputs);

}  // namespace graphopt

#endif  // KERNELS_SPARSE_PARTITION_H_
