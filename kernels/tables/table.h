#ifndef KERNELS_TABLES_TABLE_H_
#define KERNELS_TABLES_TABLE_H_

#include <memory>
#include <shared_mutex>
#include <string>

#include "absl/status/statusor.h"
#include "graph/tensor.h"
#include "kernels/resources.h"

namespace graphopt {

struct TableSpec {
  // "string[] to f32[3]".
  std::string Types() const;

  std::string container, name;
  DType key_dtype, value_dtype;
  Dims key_dims, value_dims;  // Of one entry: scalars or vectors.
};

struct TableEntries {
  Tensor keys, values;
};

// A map from keys to values. Its public functions check their arguments and are thread-safe.
class Table : public Reference {
 public:
  explicit Table(TableSpec spec) : spec_(std::move(spec)) {}

  const TableSpec& spec() const { return spec_; }
  // The value of a TF1 handle: the container and the name.
  absl::StatusOr<Tensor> Read() final;

  // `defaults` is one value, or one for each key.
  absl::StatusOr<Tensor> Find(const Tensor& keys, const Tensor& defaults) const;
  absl::Status Insert(const TableEntries& entries);
  absl::Status Remove(const Tensor& keys);
  // Replaces all entries by those of an Export. A static table takes only the first.
  absl::Status Import(const TableEntries& entries);
  absl::StatusOr<TableEntries> Export() const;
  int64_t Size() const;

  // Whether it is filled once and then only read.
  virtual bool IsStatic() const { return false; }

 protected:
  // These run under the lock. Dtypes are right, and so are shapes, but for those of an import.

  // `values` hold the defaults, to be overwritten where a key is found.
  virtual absl::Status FindLocked(const Tensor& keys, const Tensor& values) const = 0;
  virtual absl::Status InsertLocked(const TableEntries& entries) = 0;
  virtual absl::Status RemoveLocked(const Tensor& keys) = 0;
  virtual absl::Status ImportLocked(const TableEntries& entries) = 0;
  virtual absl::StatusOr<TableEntries> ExportLocked() const = 0;
  virtual int64_t SizeLocked() const = 0;
  // TensorFlow's other tables give every missing key the first of the defaults.
  virtual bool HasDefaultPerKey() const { return false; }

  absl::Status CheckShapes(const TableEntries& entries) const;

 private:
  absl::Status CheckDTypes(DType keys, DType values) const;
  // The sizes of the values that go with `keys`.
  absl::StatusOr<Dims> ValueDimsFor(const Tensor& keys) const;

  const TableSpec spec_;
  mutable std::shared_mutex mutex_;
};

// Keys are i32, i64 or strings. Those of the first two tables are scalars.
std::shared_ptr<Table> NewStaticTable(TableSpec spec);
std::shared_ptr<Table> NewMutableTable(TableSpec spec);

struct DenseTableOptions {
  Tensor empty_key, deleted_key;  // They mark free buckets, so no entry may have them.
  int64_t initial_buckets;
  float max_load_factor;
};
absl::StatusOr<std::shared_ptr<Table>> NewDenseTable(const TableSpec& spec,
                                                     DenseTableOptions options);

}  // namespace graphopt

#endif  // KERNELS_TABLES_TABLE_H_
