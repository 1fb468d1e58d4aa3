#include <unistd.h>

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "graph/io/attr_proto.h"
#include "graph/io/checkpoint.h"
#include "graph/io/file.h"
#include "graph/io/tensor_proto.h"
#include "graph/status_macros.h"
#include "proto/checkpoint.pb.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;
using tensorflow::BundleEntryProto;

class Index {
 public:
  // Only the lists of a tensor's slices may come twice. They are joined.
  absl::Status Add(const std::string& key, const BundleEntryProto& entry) {
    const auto [place, is_new] = entries_.emplace(key, entry);
    BundleEntryProto& known = place->second;
    if (is_new) return absl::OkStatus();
    if (known.slices().empty() || entry.slices().empty() || known.dtype() != entry.dtype() ||
        Serialized(known.shape()) != Serialized(entry.shape())) {
      return Invalid("tensor \"", absl::CHexEscape(key), "\" is saved twice");
    }
    known.mutable_slices()->MergeFrom(entry.slices());
    return absl::OkStatus();
  }

  std::string Format(int shards) const {
    tensorflow::BundleHeaderProto header;
    header.set_num_shards(shards);
    header.mutable_version()->set_producer(1);
    SortedTable table = {{"", Serialized(header)}};
    for (const auto& [key, entry] : entries_) table[key] = Serialized(entry);
    return FormatSortedTable(table);
  }

 private:
  std::map<std::string, BundleEntryProto> entries_;
};

BundleEntryProto EntryOf(DType dtype, const Dims& dims) {
  BundleEntryProto entry;
  entry.set_dtype(static_cast<tensorflow::DataType>(dtype));
  ShapeToProto(Shape::Of(dims), *entry.mutable_shape());
  return entry;
}

// The bytes of one shard, in pieces, so that numbers go straight from their tensors to the file.
class Shard {
 public:
  absl::Status Add(const CheckpointItem& item) {
    const auto& [name, value, part] = item;
    if (name.empty()) return Invalid("a tensor has no name");
    if (SizeOf(value.dtype()) == 0)
      return absl::UnimplementedError(
          absl::StrCat("\"", name, "\" is ", value, ", which cannot be saved"));
    if (part && part->dims() != value.dims()) {
      return Invalid("\"", name, "\" is ", value, ", but its slice is ",
                     Describe(value.dtype(), part->dims()));
    }
    if (!part || part->whole == value.dims()) return index.Add(name, Append(value));
    BundleEntryProto whole = EntryOf(value.dtype(), part->whole);
    tensorflow::TensorSliceProto& slice = *whole.add_slices();
    for (const auto& [start, length] : part->extents) {
      slice.add_extent()->set_start(start);
      if (length != TensorPart::kToTheEnd) slice.mutable_extent()->rbegin()->set_length(length);
    }
    RETURN_IF_ERROR(index.Add(name, whole));
    return index.Add(part->Key(name), Append(value));
  }

  Index index;
  std::vector<std::string_view> pieces;

 private:
  BundleEntryProto Append(const Tensor& value) {
    absl::crc32c_t checksum{0};
    if (value.dtype() == DType::kString) {
      pieces.push_back(EncodeStrings(value.flat<std::string>(), checksum));
    } else {
      checksum = absl::ComputeCrc32c(pieces.emplace_back(value.data<char>(), value.byte_size()));
    }
    BundleEntryProto entry = EntryOf(value.dtype(), value.dims());
    entry.set_offset(size_);
    entry.set_size(std::ssize(pieces.back()));
    entry.set_crc32c(Masked(checksum));
    size_ += entry.size();
    return entry;
  }

  // As read_checkpoint.cc decodes them.
  std::string_view EncodeStrings(std::span<const std::string> strings, absl::crc32c_t& checksum) {
    std::string& bytes = encoded_.emplace_back();
    for (const std::string& text : strings) {
      bytes += Varint(text.size());
      checksum = absl::ExtendCrc32c(checksum, Fixed32(text.size()));
    }
    const size_t lengths = bytes.size();
    bytes += Fixed32(Masked(checksum));
    for (const std::string& text : strings) bytes += text;
    checksum = absl::ExtendCrc32c(checksum, std::string_view(bytes).substr(lengths));
    return bytes;
  }

  std::deque<std::string> encoded_;
  int64_t size_ = 0;
};

// All files are there before any takes its name, and the index is the last to.
absl::Status Publish(const std::string& prefix, std::span<const std::string> shards,
                     const Index& index, const PathGuard& guard) {
  const int count = static_cast<int>(shards.size());
  std::vector<std::string> targets(count + 1);
  for (int shard = 0; shard <= count; ++shard) {
    ASSIGN_OR_RETURN(targets[shard],
                     guard(shard < count ? ShardPath(prefix, shard, count) : prefix + ".index"));
  }
  std::error_code error;
  fs::create_directories(fs::path(targets.back()).parent_path(), error);
  const std::string draft = DraftBeside(targets.back());
  const absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };
  RETURN_IF_ERROR(WriteFile(draft, index.Format(count)));
  for (int shard = 0; shard <= count; ++shard) {
    fs::rename(shard < count ? shards[shard] : draft, targets[shard], error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot write " + targets[shard]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteCheckpoint(const std::string& prefix, std::span<const CheckpointItem> items,
                             const PathGuard& guard) {
  Shard shard;
  for (const CheckpointItem& item : items) RETURN_IF_ERROR(shard.Add(item));
  ASSIGN_OR_RETURN(const std::string path, guard(ShardPath(prefix, 0, 1)));
  std::error_code reported_by_writing;
  fs::create_directories(fs::path(path).parent_path(), reported_by_writing);
  const std::string draft = DraftBeside(path);
  const absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };
  RETURN_IF_ERROR(WithContext(WriteFilePieces(draft, shard.pieces), prefix));
  return Publish(prefix, {&draft, 1}, shard.index, guard);
}

absl::Status MergeCheckpoints(std::span<const std::string> prefixes, const std::string& merged,
                              const PathGuard& guard) {
  Index index;
  std::vector<std::string> shards;
  for (const std::string& prefix : prefixes) {
    ASSIGN_OR_RETURN(const CheckpointReader reader, CheckpointReader::Open(prefix, guard));
    for (const auto& [key, bytes] : reader.index()) {
      if (key.empty()) continue;
      BundleEntryProto entry;
      if (!entry.ParseFromString(bytes) || entry.shard_id() < 0 ||
          entry.shard_id() >= reader.shards()) {
        return absl::DataLossError(absl::StrCat(prefix, ": an entry is damaged"));
      }
      if (entry.slices().empty())
        entry.set_shard_id(static_cast<int>(entry.shard_id() + shards.size()));
      RETURN_IF_ERROR(index.Add(key, entry));
    }
    for (int shard = 0; shard < reader.shards(); ++shard) {
      ASSIGN_OR_RETURN(shards.emplace_back(), guard(ShardPath(prefix, shard, reader.shards())));
      RETURN_IF_ERROR(InputFile::Open(shards.back()).status());
    }
  }
  RETURN_IF_ERROR(Publish(merged, shards, index, guard));
  ASSIGN_OR_RETURN(const std::string kept, guard(merged + ".index"));
  for (const std::string& prefix : prefixes) {
    ASSIGN_OR_RETURN(const std::string old, guard(prefix + ".index"));
    if (old != kept) unlink(old.c_str());
  }
  return absl::OkStatus();
}

}  // namespace graphopt
