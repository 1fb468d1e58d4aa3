#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "graph/io/checkpoint.h"
#include "graph/io/file.h"
#include "graph/io/tensor_proto.h"
#include "graph/status_macros.h"
#include "proto/checkpoint.pb.h"

namespace graphopt {
namespace {

using tensorflow::BundleEntryProto;

absl::Status Damaged(std::string_view what) {
  return absl::DataLossError(absl::StrCat("its ", what, " is damaged"));
}

absl::StatusOr<BundleEntryProto> FindEntry(const SortedTable& index, const std::string& key) {
  const auto found = index.find(key);
  if (key.empty() || found == index.end())
    return absl::NotFoundError("the checkpoint does not have it");
  BundleEntryProto entry;
  if (!entry.ParseFromString(found->second) || !ShapeFromProto(entry.shape()).fully_known())
    return Damaged("entry");
  return entry;
}

absl::StatusOr<std::vector<TensorPart>> StoredParts(const BundleEntryProto& entry,
                                                    const Dims& whole) {
  std::vector<TensorPart> parts;
  for (const tensorflow::TensorSliceProto& slice : entry.slices()) {
    TensorPart& part = parts.emplace_back(whole);
    for (const auto& extent : slice.extent())
      part.extents.push_back(
          {extent.start(), extent.has_length() ? extent.length() : TensorPart::kToTheEnd});
    if (!part.IsInside()) return Damaged("list of slices");
  }
  return parts;
}

// The lengths, their checksum, then all the bytes. Checksums take a length as four bytes.
absl::StatusOr<Tensor> DecodeStrings(std::string_view bytes, const Dims& dims,
                                     absl::crc32c_t& checksum) {
  if (std::cmp_greater(ElementCount(dims), bytes.size())) return Damaged("entry");
  std::vector<uint32_t> lengths(ElementCount(dims));
  for (uint32_t& length : lengths) {
    const std::optional<uint64_t> number = TakeVarint(bytes);
    if (!number || !std::in_range<uint32_t>(*number)) return Damaged("data");
    length = *number;
    checksum = absl::ExtendCrc32c(checksum, Fixed32(length));
  }
  if (std::accumulate(lengths.begin(), lengths.end(), sizeof(uint32_t)) != bytes.size())
    return Damaged("data");
  checksum = absl::ExtendCrc32c(checksum, bytes);
  bytes.remove_prefix(sizeof(uint32_t));
  ASSIGN_OR_RETURN(Tensor strings, Tensor::Allocate(DType::kString, dims));
  for (size_t i = 0; i < lengths.size(); bytes.remove_prefix(lengths[i++]))
    strings.data<std::string>()[i] = bytes.substr(0, lengths[i]);
  return strings;
}

}  // namespace

absl::StatusOr<CheckpointReader> CheckpointReader::Open(std::string prefix, PathGuard guard) {
  ASSIGN_OR_RETURN(const std::string path, guard(prefix + ".index"));
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  absl::StatusOr<SortedTable> index =
      bytes.starts_with("version https://git-lfs")
          ? Invalid("it is a Git LFS pointer; fetch the file with `git lfs pull`")
          : ParseSortedTable(bytes);
  RETURN_IF_ERROR(WithContext(index.status(), path));
  tensorflow::BundleHeaderProto header;
  if (!header.ParseFromString((*index)[""]) || header.num_shards() < 1)
    return WithContext(Damaged("header"), path);
  if (header.endianness() != tensorflow::BundleHeaderProto::LITTLE ||
      header.version().min_consumer() > 1) {
    return absl::UnimplementedError(absl::StrCat(path, ": it is big-endian, or of a newer format"));
  }
  CheckpointReader reader;
  reader.prefix_ = std::move(prefix);
  reader.guard_ = std::move(guard);
  reader.shards_ = header.num_shards();
  reader.index_ = *std::move(index);
  return reader;
}

absl::StatusOr<Tensor> CheckpointReader::Read(const std::string& name,
                                              const std::optional<TensorPart>& part) const {
  absl::StatusOr<Tensor> tensor = Assemble(name, part);
  RETURN_IF_ERROR(WithContext(tensor.status(), absl::StrCat(prefix_, ": tensor \"", name, "\"")));
  return tensor;
}

absl::StatusOr<Tensor> CheckpointReader::Assemble(const std::string& name,
                                                  const std::optional<TensorPart>& part) const {
  ASSIGN_OR_RETURN(const BundleEntryProto entry, FindEntry(index_, name));
  const auto dtype = static_cast<DType>(entry.dtype());
  const Dims whole = ShapeFromProto(entry.shape()).Sizes();
  const TensorPart wanted = part.value_or(TensorPart::AllOf(whole));
  if (wanted.whole != whole)
    return Invalid("it is ", Describe(dtype, whole), ", not ", Describe(dtype, wanted.whole));
  RETURN_IF_ERROR(CheckedByteSize(dtype, wanted.dims()).status());
  ASSIGN_OR_RETURN(std::vector<TensorPart> stored, StoredParts(entry, whole));
  if (stored.empty()) stored = {TensorPart::AllOf(whole)};
  auto read = [&](const TensorPart& one) {
    return ReadEntry(entry.slices().empty() ? name : one.Key(name), dtype, one.dims());
  };

  int64_t covered = 0;
  for (const TensorPart& one : stored) {
    covered += CountOverlap(one, wanted);
    if (one.dims() == wanted.dims() && CountOverlap(one, wanted) == ElementCount(one.dims()))
      return read(one);
  }
  if (covered != ElementCount(wanted.dims()))
    return Invalid("its slices do not cover what is asked for exactly once");
  ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(dtype, wanted.dims()));
  if (dtype != DType::kString)
    std::memset(result.raw(), 0, result.byte_size());  // Slices may overlap and leave gaps.
  for (const TensorPart& one : stored) {
    if (CountOverlap(one, wanted) == 0) continue;
    ASSIGN_OR_RETURN(const Tensor value, read(one));
    CopyOverlap(one, value, wanted, result);
  }
  return result;
}

absl::StatusOr<Tensor> CheckpointReader::ReadEntry(const std::string& key, DType dtype,
                                                   const Dims& dims) const {
  ASSIGN_OR_RETURN(const BundleEntryProto entry, FindEntry(index_, key));
  ASSIGN_OR_RETURN(const size_t bytes, CheckedByteSize(dtype, dims));
  const bool has_strings = dtype == DType::kString;
  if (entry.offset() < 0 || entry.size() < 0 ||
      (!has_strings && std::cmp_not_equal(entry.size(), bytes)))
    return Damaged("entry");
  ASSIGN_OR_RETURN(const std::string path, guard_(ShardPath(prefix_, entry.shard_id(), shards_)));
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  auto truncated = [&] { return absl::DataLossError(absl::StrCat(path, " is truncated")); };
  if (static_cast<uint64_t>(entry.offset()) + entry.size() > file.size().value_or(0))
    return truncated();

  ASSIGN_OR_RETURN(Tensor tensor, has_strings ? Tensor::Allocate(DType::kUInt8, {entry.size()})
                                              : Tensor::Allocate(dtype, dims));
  lseek(file.descriptor(), entry.offset(), SEEK_SET);
  ASSIGN_OR_RETURN(const size_t count, file.Read({tensor.data<char>(), tensor.byte_size()}));
  if (count != tensor.byte_size()) return truncated();
  const std::string_view stored(tensor.data<char>(), count);
  absl::crc32c_t checksum = absl::ComputeCrc32c(has_strings ? "" : stored);
  if (has_strings) {
    ASSIGN_OR_RETURN(tensor, DecodeStrings(stored, dims, checksum));
  }
  if (Masked(checksum) != entry.crc32c())
    return absl::DataLossError(absl::StrCat("its checksum is wrong, so ", path, " is damaged"));
  return tensor;
}

std::string ShardPath(std::string_view prefix, int shard, int shards) {
  return absl::StrFormat("%s.data-%05d-of-%05d", prefix, shard, shards);
}

}  // namespace graphopt
