#include "kernels/tables/table.h"

#include <algorithm>
#include <mutex>

#include "kernels/cpu/rows.h"

namespace graphopt {

std::string TableSpec::Types() const {
  return absl::StrCat(Describe(key_dtype, key_dims), " to ", Describe(value_dtype, value_dims));
}

absl::StatusOr<Tensor> Table::Read() {
  return Tensor::Of<std::string>({2}, {spec_.container, spec_.name});
}

absl::StatusOr<Tensor> Table::Find(const Tensor& keys, const Tensor& defaults) const {
  RETURN_IF_ERROR(CheckDTypes(keys.dtype(), defaults.dtype()));
  ASSIGN_OR_RETURN(const Dims dims, ValueDimsFor(keys));
  if (defaults.dims() != spec_.value_dims && defaults.dims() != dims) {
    return Invalid("default_value is ", defaults, " for keys of ", keys, " in a table from ",
                   spec_.Types());
  }
  ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(spec_.value_dtype, dims));
  const RowLayout rows(values.dtype(), ElementCount(spec_.value_dims));
  if (HasDefaultPerKey() && defaults.dims() == dims) {
    CopyRow(values.dtype(), defaults.raw(), values.raw(), values.size());
  } else if (rows.width() == 1 && values.size() > 0) {
    FillRow(values.dtype(), defaults.raw(), values.raw(), values.size());
  } else {
    for (int64_t row = 0; row * rows.width() < values.size(); ++row) {
      CopyRow(values.dtype(), defaults.raw(), rows.At(values.raw(), row), rows.width());
    }
  }
  const std::shared_lock lock(mutex_);
  RETURN_IF_ERROR(FindLocked(keys, values));
  return values;
}

absl::Status Table::Insert(const TableEntries& entries) {
  RETURN_IF_ERROR(CheckDTypes(entries.keys.dtype(), entries.values.dtype()));
  RETURN_IF_ERROR(CheckShapes(entries));
  const std::scoped_lock lock(mutex_);
  return InsertLocked(entries);
}

absl::Status Table::Remove(const Tensor& keys) {
  RETURN_IF_ERROR(CheckDTypes(keys.dtype(), spec_.value_dtype));
  RETURN_IF_ERROR(ValueDimsFor(keys).status());
  const std::scoped_lock lock(mutex_);
  return RemoveLocked(keys);
}

absl::Status Table::Import(const TableEntries& entries) {
  RETURN_IF_ERROR(CheckDTypes(entries.keys.dtype(), entries.values.dtype()));
  const std::scoped_lock lock(mutex_);
  return ImportLocked(entries);
}

absl::StatusOr<TableEntries> Table::Export() const {
  const std::shared_lock lock(mutex_);
  return ExportLocked();
}

int64_t Table::Size() const {
  const std::shared_lock lock(mutex_);
  return SizeLocked();
}

absl::Status Table::CheckShapes(const TableEntries& entries) const {
  ASSIGN_OR_RETURN(const Dims dims, ValueDimsFor(entries.keys));
  if (entries.values.dims() == dims) return absl::OkStatus();
  return Invalid("the values for keys of ", entries.keys, " must be ",
                 Describe(spec_.value_dtype, dims), ", but are ", entries.values);
}

absl::Status Table::CheckDTypes(DType keys, DType values) const {
  if (keys == spec_.key_dtype && values == spec_.value_dtype) return absl::OkStatus();
  return Invalid("table \"", spec_.name, "\" maps ", spec_.Types(), ", not ", keys, " to ", values);
}

absl::StatusOr<Dims> Table::ValueDimsFor(const Tensor& keys) const {
  const Dims& key = spec_.key_dims;
  Dims dims = keys.dims();
  if (dims.size() < key.size() || !std::equal(key.rbegin(), key.rend(), dims.rbegin())) {
    return Invalid("keys of ", keys, " do not suit a table from ", spec_.Types());
  }
  dims.resize(dims.size() - key.size());
  dims.insert(dims.end(), spec_.value_dims.begin(), spec_.value_dims.end());
  return dims;
}

}  // namespace graphopt
