// MutableDenseHashTable. It exports and imports its buckets as they are, so for checkpoints to pass
// between graphopt and TensorFlow, the hash and the order of probing are TensorFlow's.

#include <algorithm>
#include <bit>
#include <cstring>

#include "graph/limits.h"
#include "kernels/containers/items.h"
#include "kernels/cpu/rows.h"
#include "kernels/tables/table.h"
#include "kernels/text/hashes.h"

namespace graphopt {
namespace {

absl::StatusOr<Tensor> CopyOf(const Tensor& tensor) {
  ASSIGN_OR_RETURN(Tensor copy, Tensor::Allocate(tensor.dtype(), tensor.dims()));
  CopyRow(tensor.dtype(), tensor.raw(), copy.raw(), tensor.size());
  return copy;
}

absl::StatusOr<TableEntries> CopyOf(const TableEntries& entries) {
  ASSIGN_OR_RETURN(Tensor keys, CopyOf(entries.keys));
  ASSIGN_OR_RETURN(Tensor values, CopyOf(entries.values));
  return TableEntries{std::move(keys), std::move(values)};
}

class DenseTable final : public Table {
 public:
  DenseTable(const TableSpec& spec, DenseTableOptions options)
      : Table(spec),
        options_(std::move(options)),
        keys_(spec.key_dtype, ElementCount(spec.key_dims)),
        values_(spec.value_dtype, ElementCount(spec.value_dims)) {}

  // Moves the entries into `count` new buckets.
  absl::Status Rehash(int64_t count) {
    ASSIGN_OR_RETURN(Tensor keys, Tensor::Allocate(spec().key_dtype, {count, keys_.width()}));
    ASSIGN_OR_RETURN(Tensor values, ZerosOf(spec().value_dtype, {count, values_.width()}));
    const TableEntries old = std::exchange(buckets_, {std::move(keys), std::move(values)});
    for (int64_t bucket = 0; bucket < count; ++bucket) SetKey(bucket, options_.empty_key.raw());
    size_ = 0;
    for (int64_t i = 0; old.keys.valid() && i < old.keys.dims()[0]; ++i) {
      if (!IsReserved(keys_.At(old.keys.raw(), i))) Put(old, i);
    }
    return absl::OkStatus();
  }

 private:
  struct Place {
    int64_t bucket = -1;  // Where the key is, or else the first that is free for it.
    bool found = false;
  };

  absl::Status FindLocked(const Tensor& keys, const Tensor& values) const override {
    ASSIGN_OR_RETURN(const int64_t count, CountKeys(keys));
    for (int64_t i = 0; i < count; ++i) {
      if (const Place place = Locate(keys_.At(keys.raw(), i)); place.found) {
        CopyRow(values.dtype(), values_.At(buckets_.values.raw(), place.bucket),
                values_.At(values.raw(), i), values_.width());
      }
    }
    return absl::OkStatus();
  }

  absl::Status InsertLocked(const TableEntries& entries) override {
    ASSIGN_OR_RETURN(const int64_t count, CountKeys(entries.keys));
    int64_t needed = BucketCount();
    // The first test stops at a size that Rehash refuses.
    while (needed <= limits::tensor_bytes.value &&
           (size_ + count > needed * options_.max_load_factor || size_ + count > needed)) {
      needed *= 2;
    }
    if (needed > BucketCount()) RETURN_IF_ERROR(Rehash(needed));
    for (int64_t i = 0; i < count; ++i) Put(entries, i);
    return absl::OkStatus();
  }

  absl::Status RemoveLocked(const Tensor& keys) override {
    ASSIGN_OR_RETURN(const int64_t count, CountKeys(keys));
    for (int64_t i = 0; i < count; ++i) {
      if (const Place place = Locate(keys_.At(keys.raw(), i)); place.found) {
        SetKey(place.bucket, options_.deleted_key.raw());
        --size_;
      }
    }
    return absl::OkStatus();
  }

  absl::Status ImportLocked(const TableEntries& entries) override {
    const int64_t count = entries.keys.rank() > 0 ? entries.keys.dims()[0] : 0;
    if (!std::has_single_bit<uint64_t>(count) ||
        entries.keys.dims() != Dims{count, keys_.width()} ||
        entries.values.dims() != Dims{count, values_.width()}) {
      return Invalid(entries.keys, " and ", entries.values,
                     " are not the buckets of a dense table from ", spec().Types());
    }
    ASSIGN_OR_RETURN(buckets_, CopyOf(entries));
    size_ = 0;
    for (int64_t bucket = 0; bucket < count; ++bucket) size_ += IsReserved(KeyIn(bucket)) ? 0 : 1;
    return absl::OkStatus();
  }

  absl::StatusOr<TableEntries> ExportLocked() const override { return CopyOf(buckets_); }
  int64_t SizeLocked() const override { return size_; }

  int64_t BucketCount() const { return buckets_.keys.dims()[0]; }
  const void* KeyIn(int64_t bucket) const { return keys_.At(buckets_.keys.raw(), bucket); }
  void SetKey(int64_t bucket, const void* key) {
    CopyRow(spec().key_dtype, key, keys_.At(buckets_.keys.raw(), bucket), keys_.width());
  }

  bool AreEqual(const void* a, const void* b) const {
    if (spec().key_dtype != DType::kString) {
      return std::memcmp(a, b, keys_.width() * SizeOf(spec().key_dtype)) == 0;
    }
    const auto* strings = static_cast<const std::string*>(a);
    return std::equal(strings, strings + keys_.width(), static_cast<const std::string*>(b));
  }
  bool IsEmpty(const void* key) const { return AreEqual(key, options_.empty_key.raw()); }
  bool IsReserved(const void* key) const {
    return IsEmpty(key) || AreEqual(key, options_.deleted_key.raw());
  }

  // Also checks that none is reserved.
  absl::StatusOr<int64_t> CountKeys(const Tensor& keys) const {
    const int64_t count = keys.size() / keys_.width();
    for (int64_t i = 0; i < count; ++i) {
      if (IsReserved(keys_.At(keys.raw(), i))) {
        return Invalid("key ", i, " is the table's empty_key or deleted_key");
      }
    }
    return count;
  }

  uint64_t Hash(const void* key) const {
    auto part = [&](int64_t i) -> uint64_t {
      if (spec().key_dtype != DType::kString) return IndexAt(spec().key_dtype, key, i);
      return MurmurHash64(static_cast<const std::string*>(key)[i]);
    };
    if (keys_.width() == 1) return part(0);
    uint64_t hash = 0;
    for (int64_t i = 0; i < keys_.width(); ++i) {
      hash ^= part(i) + 0x9e3779b97f4a7800 + (hash << 10) + (hash >> 4);
    }
    return hash;
  }

  // Steps of 1, 2, 3 and so on reach each of a power of two of buckets once.
  Place Locate(const void* key) const {
    Place vacancy;
    uint64_t position = Hash(key);
    for (int64_t step = 1; step <= BucketCount(); position += step++) {
      const int64_t bucket = position & (BucketCount() - 1);
      if (AreEqual(key, KeyIn(bucket))) return {bucket, true};
      if (vacancy.bucket < 0 && IsReserved(KeyIn(bucket))) vacancy.bucket = bucket;
      if (IsEmpty(KeyIn(bucket))) break;
    }
    return vacancy;
  }

  // Some bucket must be free.
  void Put(const TableEntries& entries, int64_t index) {
    const void* key = keys_.At(entries.keys.raw(), index);
    const Place place = Locate(key);
    if (!place.found) {
      SetKey(place.bucket, key);
      ++size_;
    }
    CopyRow(spec().value_dtype, values_.At(entries.values.raw(), index),
            values_.At(buckets_.values.raw(), place.bucket), values_.width());
  }

  const DenseTableOptions options_;
  const RowLayout keys_, values_;
  TableEntries buckets_;
  int64_t size_ = 0;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Table>> NewDenseTable(const TableSpec& spec,
                                                     DenseTableOptions options) {
  const Tensor& empty = options.empty_key;
  const Tensor& deleted = options.deleted_key;
  const int64_t buckets = options.initial_buckets;
  if (empty.rank() > 1 || empty.size() == 0) {
    return Invalid("empty_key must be a scalar or a vector with elements, but is ", empty);
  }
  if (deleted.dims() != empty.dims() || deleted.SameBits(empty)) {
    return Invalid("deleted_key must have the shape of empty_key, and another value");
  }
  if (!(options.max_load_factor > 0 && options.max_load_factor < 1)) {
    return Invalid("max_load_factor must be in (0, 1), but is ", options.max_load_factor);
  }
  if (buckets < 4 || !std::has_single_bit<uint64_t>(buckets)) {
    return Invalid("initial_num_buckets must be a power of two from 4 on, but is ", buckets);
  }
  auto table = std::make_shared<DenseTable>(spec, std::move(options));
  RETURN_IF_ERROR(table->Rehash(buckets));
  return table;
}

}  // namespace graphopt
