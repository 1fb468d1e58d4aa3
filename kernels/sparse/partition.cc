#include "kernels/sparse/partition.h"

#include <algorithm>

#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::StatusOr<Dims> RisingIndices(const Tensor& tensor, std::string_view name) {
  if (!IsIndex(tensor.dtype()) || tensor.rank() != 1) {
    return Invalid(name, " must be a vector of i32 or i64, but are ", tensor);
  }
  Dims entries = tensor.Integers();
  if (!std::ranges::is_sorted(entries)) return Invalid(name, " must not decrease");
  if (!entries.empty() && (entries.front() < 0 || entries.back() == INT64_MAX)) {
    return Invalid(name, " from ", entries.front(), " to ", entries.back(), " are out of range");
  }
  return entries;
}

}  // namespace

absl::StatusOr<Partition> Partition::OfSplits(const Tensor& splits, int64_t items) {
  ASSIGN_OR_RETURN(Dims entries, RisingIndices(splits, "row splits"));
  if (entries.empty()) return Invalid("row splits must not be empty");
  if (entries.back() > items) {
    return Invalid("row splits end at ", entries.back(), ", but there are ", items, " items");
  }
  return Partition(std::move(entries), true);
}

absl::StatusOr<Partition> Partition::OfRowIds(const Tensor& ids, int64_t items) {
  ASSIGN_OR_RETURN(Dims entries, RisingIndices(ids, "row ids"));
  if (std::ssize(entries) > items) {
    return Invalid("there are ", entries.size(), " row ids for ", items, " items");
  }
  return Partition(std::move(entries), false);
}

int64_t Partition::rows() const {
  if (by_splits_) return std::ssize(entries_) - 1;
  return entries_.empty() ? 0 : entries_.back() + 1;
}

Run Partition::Row(int64_t row) const {
  if (by_splits_) return row < rows() ? Rows({row, row + 1}) : Run{0, 0};
  const auto [begin, end] = std::equal_range(entries_.begin(), entries_.end(), row);
  return {begin - entries_.begin(), end - entries_.begin()};
}

int64_t Partition::LongestRow() const {
  int64_t longest = 0;
  if (by_splits_) {
    for (int64_t row = 0; row < rows(); ++row) longest = std::max(longest, Row(row).size());
    return longest;
  }
  for (int64_t item = 0, start = 0; item < std::ssize(entries_); ++item) {
    if (entries_[item] != entries_[start]) start = item;
    longest = std::max(longest, item - start + 1);
  }
  return longest;
}

absl::StatusOr<std::vector<Partition>> NestedSplits(std::span<const Tensor* const> inputs) {
  std::vector<Partition> levels;
  for (size_t next = 1; next < inputs.size(); ++next) {
    const int64_t items = inputs[next]->dims()[0] - (next + 1 < inputs.size() ? 1 : 0);
    ASSIGN_OR_RETURN(Partition level, Partition::OfSplits(*inputs[next - 1], items));
    levels.push_back(std::move(level));
  }
  return levels;
}

}  // namespace graphopt
