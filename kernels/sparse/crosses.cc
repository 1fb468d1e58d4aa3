// Feature crosses: for each row of a batch, all ways to pick one value from every column, with the
// last column changing fastest. A pick becomes a joined string or a hash.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "graph/limits.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/partition.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/hashes.h"

namespace graphopt {
namespace {

struct Column {
  Run Row(int64_t row) const {
    const auto [begin, end] = std::ranges::equal_range(row_ids, row);
    return {begin - row_ids.begin(), end - row_ids.begin()};
  }

  Tensor values;                 // Strings or i64.
  std::vector<int64_t> row_ids;  // One for each value, in order.
  bool is_sparse;
};

struct Batch {
  int64_t rows = 0;
  std::vector<Column> columns;
};

absl::Status AddColumn(Column column, int64_t rows, Batch& batch) {
  const std::vector<int64_t>& ids = column.row_ids;
  if (batch.columns.empty()) batch.rows = rows;
  if (rows != batch.rows) return Invalid("the columns have ", batch.rows, " and ", rows, " rows");
  if (!std::ranges::is_sorted(ids) || (!ids.empty() && (ids[0] < 0 || ids.back() >= rows))) {
    return Invalid("the rows of column ", batch.columns.size(), " must be in order and in [0, ",
                   rows, ")");
  }
  batch.columns.push_back(std::move(column));
  return absl::OkStatus();
}

// Its indices, values and shape are `step` apart.
absl::Status AddSparseColumn(const TensorCall& call, int first, int step, Batch& batch) {
  const Tensor& values = call.input(first + step);
  std::vector<int64_t> ids(values.size());
  for (size_t at = 0; at < ids.size(); ++at) ids[at] = call.input(first).data<int64_t>()[2 * at];
  return AddColumn({values, std::move(ids), true}, *call.input(first + (2 * step)).data<int64_t>(),
                   batch);
}

absl::Status AddDenseColumn(const Tensor& values, Batch& batch) {
  std::vector<int64_t> ids(values.size());
  for (int64_t at = 0; at < std::ssize(ids); ++at) ids[at] = at / values.dims()[1];
  return AddColumn({values, std::move(ids), false}, values.dims()[0], batch);
}

absl::Status AddRaggedColumn(const Tensor& values, const Tensor& splits, Batch& batch) {
  ASSIGN_OR_RETURN(const Partition partition, Partition::OfSplits(splits, values.size()));
  std::vector<int64_t> ids;
  for (int64_t row = 0; row < partition.rows(); ++row)
    ids.insert(ids.end(), partition.Row(row).size(), row);
  if (std::ssize(ids) != values.size())
    return Invalid("row splits must go from 0 to ", values.size());
  return AddColumn({values, std::move(ids), false}, partition.rows(), batch);
}

// The inputs are the sparse columns' indices, values and shapes, and then the dense columns.
absl::StatusOr<Batch> ReadBatch(const AttrMap& attrs, const TensorCall& call) {
  const int sparse = static_cast<int>(attrs.Int("N"));
  Batch batch;
  for (int i = 0; i < sparse; ++i) RETURN_IF_ERROR(AddSparseColumn(call, i, sparse, batch));
  for (int i = 0; i < std::ssize(attrs.List("dense_types").types); ++i) {
    RETURN_IF_ERROR(AddDenseColumn(call.input((3 * sparse) + i), batch));
  }
  return batch;
}

// Here the ragged columns' values and splits come first, and `input_order` orders the columns.
absl::StatusOr<Batch> ReadRaggedBatch(const AttrMap& attrs, const TensorCall& call) {
  const std::string& order = attrs.String("input_order");
  const auto ragged = static_cast<int>(std::ranges::count(order, 'R'));
  const auto sparse = static_cast<int>(std::ranges::count(order, 'S'));
  int next_ragged = 0;
  int next_sparse = 2 * ragged;
  int next_dense = next_sparse + (3 * sparse);
  Batch batch;
  for (const char kind : order) {
    if (kind == 'S') RETURN_IF_ERROR(AddSparseColumn(call, next_sparse++, sparse, batch));
    if (kind == 'D') RETURN_IF_ERROR(AddDenseColumn(call.input(next_dense++), batch));
    if (kind != 'R') continue;
    const int values = next_ragged++;
    RETURN_IF_ERROR(AddRaggedColumn(call.input(values), call.input(values + ragged), batch));
  }
  return batch;
}

// Visits the rows in which every column has values, with the runs of those and the number of picks.
// That is a double, which cannot overflow and is exact for any result that fits in a tensor.
void ForEachRow(const Batch& batch,
                absl::FunctionRef<void(int64_t, std::span<const Run>, double)> visit) {
  if (batch.columns.empty()) return;
  const std::vector<int64_t>& ids = batch.columns[0].row_ids;
  std::vector<Run> runs(batch.columns.size());
  for (size_t first = 0; first < ids.size(); first = runs[0].end) {
    double picks = 1;
    for (size_t i = 0; i < runs.size(); ++i) {
      runs[i] = batch.columns[i].Row(ids[first]);
      picks = runs[i].size() == 0 ? 0 : picks * runs[i].size();
    }
    if (picks > 0) visit(ids[first], runs, picks);
  }
}

absl::Status CheckBytes(double bytes) {
  if (bytes <= limits::tensor_bytes.value) return absl::OkStatus();
  return limits::tensor_bytes.Refuse("the text of the crosses");
}

// Moves to the next pick, as an odometer does.
void Advance(std::span<const Run> runs, std::span<int64_t> pick) {
  for (int64_t c = std::ssize(pick) - 1; c >= 0; --c) {
    if (++pick[c] < runs[c].end) return;
    pick[c] = runs[c].begin;
  }
}

// `write` sets an element of the result from the position of one value in each column.
template <typename T>
absl::Status Cross(const Batch& batch, const TensorCall& call,
                   absl::FunctionRef<void(std::span<const int64_t>, T&)> write) {
  double count = 0;
  ForEachRow(batch, [&](int64_t, std::span<const Run>, double picks) { count += picks; });
  RETURN_IF_ERROR(CheckBytes(count * sizeof(T)));
  ASSIGN_OR_RETURN(
      SparseTensor result,
      SparseTensor::Allocate(kDTypeOf<T>, static_cast<int64_t>(count), {batch.rows, 0}));
  std::vector<int64_t> pick(batch.columns.size());
  int64_t entry = 0;
  ForEachRow(batch, [&](int64_t row, std::span<const Run> runs, double picks) {
    std::ranges::transform(runs, pick.begin(), &Run::begin);
    const auto length = static_cast<int64_t>(picks);
    result.shape[1] = std::max(result.shape[1], length);
    for (int64_t i = 0; i < length; ++i, ++entry) {
      result.index(entry)[0] = row;
      result.index(entry)[1] = i;
      write(pick, result.values.data<T>()[entry]);
      Advance(runs, pick);
    }
  });
  result.WriteTo(call);
  return absl::OkStatus();
}

std::vector<std::string> WordsOf(const Tensor& values) {
  if (values.dtype() == DType::kString) {
    return {values.data<std::string>(), values.data<std::string>() + values.size()};
  }
  std::vector<std::string> words;
  for (const int64_t value : values.flat<int64_t>()) words.push_back(absl::StrCat(value));
  return words;
}

absl::Status CrossWords(const Batch& batch, std::string_view separator, const TensorCall& call) {
  std::vector<std::vector<std::string>> words;
  words.reserve(batch.columns.size());
  for (const Column& column : batch.columns) words.push_back(WordsOf(column.values));
  double bytes = 0;
  ForEachRow(batch, [&](int64_t, std::span<const Run> runs, double picks) {
    for (size_t c = 0; c < runs.size(); ++c) {
      for (int64_t at = runs[c].begin; at < runs[c].end; ++at) {
        bytes += picks / runs[c].size() * (words[c][at].size() + separator.size());
      }
    }
  });
  RETURN_IF_ERROR(CheckBytes(bytes));
  return Cross<std::string>(batch, call, [&](std::span<const int64_t> pick, std::string& joined) {
    for (size_t c = 0; c < pick.size(); ++c) {
      absl::StrAppend(&joined, c == 0 ? "" : separator, words[c][pick[c]]);
    }
  });
}

// Trained models depend on these bits, which are those of TensorFlow's FingerprintCat64.
uint64_t CombineHashes(uint64_t first, uint64_t second) {
  constexpr uint64_t kMultiplier = 0xC6A4A7935BD1E995;
  auto fold = [](uint64_t bits) { return bits ^ (bits >> 47); };
  const uint64_t mixed = (first ^ kMultiplier ^ (fold(second * kMultiplier) * kMultiplier));
  return fold(fold(mixed * kMultiplier) * kMultiplier);
}

// Without a `seed`, the first column's hash is the start.
absl::Status CrossHashes(const Batch& batch, std::optional<uint64_t> seed, int64_t buckets,
                         absl::FunctionRef<uint64_t(const Column&, int64_t)> hash,
                         const TensorCall& call) {
  std::vector<std::vector<uint64_t>> hashes;
  for (const Column& column : batch.columns) {
    std::vector<uint64_t>& own = hashes.emplace_back(column.row_ids.size());
    for (size_t at = 0; at < own.size(); ++at) own[at] = hash(column, at);
  }
  return Cross<int64_t>(batch, call, [&](std::span<const int64_t> pick, int64_t& bucket) {
    uint64_t combined = seed ? CombineHashes(*seed, hashes[0][pick[0]]) : hashes[0][pick[0]];
    for (size_t c = 1; c < pick.size(); ++c) combined = CombineHashes(combined, hashes[c][pick[c]]);
    bucket = static_cast<int64_t>(combined % (buckets > 0 ? buckets : INT64_MAX));
  });
}

uint64_t PlainHash(const Column& column, int64_t at) {
  if (column.values.dtype() == DType::kInt64) return column.values.data<int64_t>()[at];
  return Fingerprint64(column.values.data<std::string>()[at]);
}

absl::Status CrossAs(DType dtype, const Batch& batch, const AttrMap& attrs,
                     const TensorCall& call) {
  if (dtype == DType::kString) return CrossWords(batch, "_X_", call);
  if (dtype != DType::kInt64) return Invalid("out_type must be i64 or string, but is ", dtype);
  return CrossHashes(batch, attrs.Int("hash_key"), attrs.Int("num_buckets"), PlainHash, call);
}

absl::Status SparseCross(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const Batch batch, ReadBatch(attrs, call));
  return CrossAs(attrs.Type("out_type"), batch, attrs, call);
}

absl::Status RaggedCross(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const Batch batch, ReadRaggedBatch(attrs, call));
  std::array<Tensor, 3> sparse;
  RETURN_IF_ERROR(
      CrossAs(attrs.Type("out_values_type"), batch, attrs, {call.inputs, sparse, call.pool}));
  const DType dtype = attrs.Type("out_row_splits_type");
  if (!IsIndex(dtype)) return Invalid("out_row_splits_type must be i32 or i64, but is ", dtype);
  ASSIGN_OR_RETURN(call.outputs[1], Tensor::Allocate(dtype, {(Dim(batch.rows) + 1).value()}));
  for (int64_t row = 0, entry = 0; row < call.outputs[1].size(); ++row) {
    while (entry < sparse[1].size() && sparse[0].data<int64_t>()[2 * entry] < row) ++entry;
    SetIndex(dtype, call.outputs[1].raw(), row, entry);
  }
  call.outputs[0] = sparse[1];
  return absl::OkStatus();
}

absl::Status SparseCrossV2(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& separator = *call.inputs.back();
  if (separator.rank() != 0) return Invalid("sep must be a scalar, but is ", separator);
  ASSIGN_OR_RETURN(const Batch batch, ReadBatch(attrs, call));
  return CrossWords(batch, *separator.data<std::string>(), call);
}

absl::Status SparseCrossHashed(const AttrMap& attrs, const TensorCall& call) {
  const std::span<const Tensor* const> options = call.inputs.last(3);
  const Tensor& buckets = *options[0];
  const Tensor& strong = *options[1];
  const Tensor& salt = *options[2];
  if (buckets.size() != 1 || strong.size() != 1 || salt.size() != 2) {
    return Invalid("num_buckets, strong_hash and salt must have 1, 1 and 2 elements, but are ",
                   buckets, ", ", strong, " and ", salt);
  }
  const bool is_strong = *strong.data<bool>();
  auto hash = [&](const Column& column, int64_t at) {
    if (!is_strong && !column.is_sparse) return PlainHash(column, at);
    // TensorFlow hashes only the low half of an integer.
    const std::string_view bytes =
        column.values.dtype() == DType::kString
            ? std::string_view(column.values.data<std::string>()[at])
            : std::string_view(column.values.data<char>() + (at * sizeof(int64_t)),
                               sizeof(int32_t));
    const auto* key = salt.data<uint64_t>();
    return is_strong ? SipHash64(bytes, key[0], key[1]) : Fingerprint64(bytes);
  };
  ASSIGN_OR_RETURN(const Batch batch, ReadBatch(attrs, call));
  return CrossHashes(batch, std::nullopt, *buckets.data<int64_t>(), hash, call);
}

}  // namespace

void AddSparseCrossKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"RaggedCross", Guarded<RaggedCross>},
      {"SparseCross", Guarded<SparseCross>},
      {"SparseCrossHashed", Guarded<SparseCrossHashed>},
      {"SparseCrossV2", Guarded<SparseCrossV2>},
  });
}

}  // namespace graphopt
