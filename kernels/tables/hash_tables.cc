// The tables with scalar keys, whose layout in memory is nobody else's concern.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/cpu/rows.h"
#include "kernels/tables/table.h"

namespace graphopt {
namespace {

// An integer key stands as its bytes, so that one map serves all dtypes.
class ElementBytes {
 public:
  explicit ElementBytes(const Tensor& keys) : keys_(keys), unit_(SizeOf(keys.dtype())) {}

  std::string_view operator[](int64_t index) const {
    if (keys_.dtype() == DType::kString) return keys_.data<std::string>()[index];
    return {keys_.data<char>() + (index * unit_), unit_};
  }

 private:
  const Tensor& keys_;
  const size_t unit_;
};

class MutableTable : public Table {
 public:
  explicit MutableTable(TableSpec spec)
      : Table(std::move(spec)),
        dtype_(this->spec().value_dtype),
        rows_(dtype_, ElementCount(this->spec().value_dims)),
        assign_(RowUpdateFor(dtype_, RowOp::kAssign)) {}

 protected:
  absl::Status FindLocked(const Tensor& keys, const Tensor& values) const override {
    const ElementBytes bytes(keys);
    for (int64_t i = 0, count = keys.size(); i < count; ++i) {
      if (const auto found = row_of_.find(bytes[i]); found != row_of_.end()) {
        CopyValue(values_, found->second, values, i);
      }
    }
    return absl::OkStatus();
  }

  absl::Status InsertLocked(const TableEntries& entries) override {
    const ElementBytes bytes(entries.keys);
    const int64_t count = entries.keys.size();
    RETURN_IF_ERROR(Reserve(SizeLocked() + count));
    for (int64_t i = 0; i < count; ++i) {
      const int64_t next_row = free_rows_.empty() ? SizeLocked() : free_rows_.back();
      const auto [entry, is_new] = row_of_.try_emplace(bytes[i], next_row);
      if (is_new && !free_rows_.empty()) free_rows_.pop_back();
      CopyValue(entries.values, i, values_, entry->second);
    }
    return absl::OkStatus();
  }

  absl::Status RemoveLocked(const Tensor& keys) override {
    const ElementBytes bytes(keys);
    for (int64_t i = 0, count = keys.size(); i < count; ++i) {
      if (const auto entry = row_of_.extract(bytes[i])) free_rows_.push_back(entry.mapped());
    }
    return absl::OkStatus();
  }

  absl::Status ImportLocked(const TableEntries& entries) override {
    RETURN_IF_ERROR(CheckShapes(entries));
    Clear();
    row_of_.reserve(entries.keys.size());
    return MutableTable::InsertLocked(entries);
  }

  // In the order of the rows, as that of the map differs from one process to the next.
  absl::StatusOr<TableEntries> ExportLocked() const override {
    std::vector<const std::string*> key_in_row(row_of_.size() + free_rows_.size());
    for (const auto& [key, row] : row_of_) key_in_row[row] = &key;
    ASSIGN_OR_RETURN(const Tensor keys, Tensor::Allocate(spec().key_dtype, {SizeLocked()}));
    ASSIGN_OR_RETURN(const Tensor values, AllocateValues(SizeLocked()));
    for (int64_t row = 0, index = 0; row < std::ssize(key_in_row); ++row) {
      const std::string* key = key_in_row[row];
      if (key == nullptr) continue;
      if (keys.dtype() == DType::kString) {
        keys.data<std::string>()[index] = *key;
      } else {
        std::ranges::copy(*key, keys.data<char>() + (index * key->size()));
      }
      CopyValue(values_, row, values, index++);
    }
    return TableEntries{keys, values};
  }

  int64_t SizeLocked() const final { return std::ssize(row_of_); }
  bool HasDefaultPerKey() const override { return true; }

  void Clear() {
    row_of_.clear();
    free_rows_.clear();
    values_ = Tensor();
  }

 private:
  void CopyValue(const Tensor& from, int64_t from_row, const Tensor& to, int64_t to_row) const {
    assign_(rows_.At(from.raw(), from_row), rows_.At(to.raw(), to_row), rows_.width());
  }

  absl::StatusOr<Tensor> AllocateValues(int64_t count) const {
    Dims dims = spec().value_dims;
    dims.insert(dims.begin(), count);
    return Tensor::Allocate(dtype_, std::move(dims));
  }

  absl::Status Reserve(int64_t count) {
    const int64_t capacity = values_.valid() ? values_.dims()[0] : 0;
    if (count <= capacity) return absl::OkStatus();
    ASSIGN_OR_RETURN(Tensor grown, AllocateValues(std::max(count, 2 * capacity)));
    if (capacity > 0) CopyRow(dtype_, values_.raw(), grown.raw(), values_.size());
    values_ = std::move(grown);
    return absl::OkStatus();
  }

  const DType dtype_;
  const RowLayout rows_;
  const RowUpdate assign_;
  // The rows in use and the free ones are together the first rows of `values_`.
  absl::flat_hash_map<std::string, int64_t> row_of_;
  std::vector<int64_t> free_rows_;
  Tensor values_;
};

// The position of the first element in which two tensors of one dtype and size differ, or -1.
int64_t FirstDifference(const Tensor& a, const Tensor& b) {
  const ElementBytes left(a);
  const ElementBytes right(b);
  for (int64_t i = 0, count = a.size(); i < count; ++i) {
    if (left[i] != right[i]) return i;
  }
  return -1;
}

class StaticTable final : public MutableTable {
 public:
  using MutableTable::MutableTable;

  bool IsStatic() const override { return true; }

 private:
  absl::Status FindLocked(const Tensor& keys, const Tensor& values) const override {
    if (!initialized_) return absl::FailedPreconditionError(Complaint("is not initialized"));
    return MutableTable::FindLocked(keys, values);
  }

  absl::Status InsertLocked(const TableEntries& /*entries*/) override { return Immutable(); }
  absl::Status RemoveLocked(const Tensor& /*keys*/) override { return Immutable(); }

  absl::Status ImportLocked(const TableEntries& entries) override {
    RETURN_IF_ERROR(CheckShapes(entries));
    if (entries.keys.size() == 0) return Invalid(Complaint("needs at least one entry"));
    if (initialized_) {
      // An initializer may run twice. TensorFlow, too, compares no more than the sizes.
      if (entries.keys.size() == SizeLocked()) return absl::OkStatus();
      return absl::FailedPreconditionError(Complaint("is initialized already, with other entries"));
    }
    absl::Status status = MutableTable::ImportLocked(entries);
    if (status.ok() && SizeLocked() < entries.keys.size()) status = CheckRepeatedKeys(entries);
    initialized_ = status.ok();
    if (!initialized_) Clear();
    return status;
  }

  absl::StatusOr<TableEntries> ExportLocked() const override {
    if (!initialized_) return absl::AbortedError(Complaint("is not initialized"));
    return MutableTable::ExportLocked();
  }

  bool HasDefaultPerKey() const override { return false; }

  // A key may be repeated only with the same value.
  absl::Status CheckRepeatedKeys(const TableEntries& entries) const {
    ASSIGN_OR_RETURN(const Tensor held,
                     Tensor::Allocate(spec().value_dtype, entries.values.dims()));
    RETURN_IF_ERROR(MutableTable::FindLocked(entries.keys, held));
    const int64_t entry = FirstDifference(held, entries.values);
    if (entry < 0) return absl::OkStatus();
    return absl::FailedPreconditionError(
        Complaint(absl::StrCat("is given two values for the key of entry ", entry)));
  }

  absl::Status Immutable() const { return absl::UnimplementedError(Complaint("is not mutable")); }
  std::string Complaint(std::string_view what) const {
    return absl::StrCat("table \"", spec().name, "\" ", what);
  }

  bool initialized_ = false;
};

}  // namespace

std::shared_ptr<Table> NewStaticTable(TableSpec spec) {
  return std::make_shared<StaticTable>(std::move(spec));
}

std::shared_ptr<Table> NewMutableTable(TableSpec spec) {
  return std::make_shared<MutableTable>(std::move(spec));
}

}  // namespace graphopt
