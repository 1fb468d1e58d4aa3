#include "graph/io/sorted_table.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "snappy.h"

namespace graphopt {
namespace {

constexpr size_t kFooterBytes = 48;
constexpr size_t kTrailerBytes = 5;  // A block's kind of compression, and its checksum.
constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";

absl::Status Damaged() { return absl::DataLossError("it is truncated or damaged"); }

// `handle` begins with the block's offset and size, which are taken from it.
absl::StatusOr<std::string> TakeBlock(std::string_view& handle, std::string_view file) {
  const std::optional<uint64_t> offset = TakeVarint(handle);
  const std::optional<uint64_t> size = TakeVarint(handle);
  if (!offset || !size || *offset > file.size() || *size > file.size() ||
      *offset + *size + kTrailerBytes > file.size())
    return Damaged();
  const std::string_view checked = file.substr(*offset, *size + 1);
  if (file.substr(*offset + checked.size(), 4) != Fixed32(Masked(absl::ComputeCrc32c(checked)))) {
    return absl::DataLossError("a block's checksum is wrong");
  }
  constexpr char kPlain = 0;
  constexpr char kSnappy = 1;
  const std::string_view stored = checked.substr(0, *size);
  if (checked.back() == kPlain) return std::string(stored);
  std::string block;
  // Checked first, as Uncompress allocates whatever size the block claims.
  if (checked.back() != kSnappy || !snappy::IsValidCompressedBuffer(stored.data(), stored.size()) ||
      !snappy::Uncompress(stored.data(), stored.size(), &block)) {
    return Damaged();
  }
  return block;
}

// Keys share their beginnings, so a small block can spell out long ones. `budget` bounds their
// bytes.
absl::Status AddEntries(std::string_view block, SortedTable& table, int64_t& budget) {
  uint32_t restarts = 0;
  if (block.size() < sizeof(restarts)) return Damaged();
  std::memcpy(&restarts, block.end() - sizeof(restarts), sizeof(restarts));
  if (restarts >= block.size() / sizeof(restarts)) return Damaged();
  block.remove_suffix((size_t{restarts} + 1) * sizeof(restarts));
  for (std::string key; !block.empty();) {
    const std::optional<uint64_t> shared = TakeVarint(block);
    const std::optional<uint64_t> own = TakeVarint(block);
    const std::optional<uint64_t> size = TakeVarint(block);
    if (!shared || !own || !size || *shared > key.size() || *own > block.size() ||
        *size > block.size() - *own)
      return Damaged();
    key.resize(*shared);
    key += block.substr(0, *own);
    budget -= static_cast<int64_t>(key.size());
    if (budget < 0 || !table.emplace(key, block.substr(*own, *size)).second) return Damaged();
    block.remove_prefix(*own + *size);
  }
  return absl::OkStatus();
}

// No key shares bytes with the one before, so a reader may start at any.
class BlockWriter {
 public:
  size_t size() const { return entries_.size(); }

  void Add(std::string_view key, std::string_view value) {
    restarts_ += Fixed32(entries_.size());
    absl::StrAppend(&entries_, Varint(0), Varint(key.size()), Varint(value.size()), key, value);
  }

  // Returns its handle, and starts anew.
  std::string AppendTo(std::string& file) {
    if (restarts_.empty()) restarts_ = Fixed32(0);
    std::string block =
        absl::StrCat(entries_, restarts_, Fixed32(restarts_.size() / sizeof(uint32_t)));
    std::string handle = Varint(file.size()) + Varint(block.size());
    block += '\0';
    absl::StrAppend(&file, block, Fixed32(Masked(absl::ComputeCrc32c(block))));
    *this = {};
    return handle;
  }

 private:
  std::string entries_;
  std::string restarts_;
};

}  // namespace

absl::StatusOr<SortedTable> ParseSortedTable(std::string_view bytes) {
  constexpr int64_t kMostGrowth = 64;
  if (bytes.size() < kFooterBytes || !bytes.ends_with(kMagic)) return Damaged();
  std::string_view footer = bytes.substr(bytes.size() - kFooterBytes);
  // The first handle is for the table's metadata, which a checkpoint does not use.
  RETURN_IF_ERROR(TakeBlock(footer, bytes).status());
  ASSIGN_OR_RETURN(const std::string index_block, TakeBlock(footer, bytes));
  int64_t budget = kMostGrowth * std::ssize(bytes);
  SortedTable index;
  RETURN_IF_ERROR(AddEntries(index_block, index, budget));
  SortedTable table;
  for (const auto& [last_key, value] : index) {
    std::string_view handle = value;
    ASSIGN_OR_RETURN(const std::string block, TakeBlock(handle, bytes));
    budget -= std::ssize(block);
    RETURN_IF_ERROR(budget < 0 ? Damaged() : AddEntries(block, table, budget));
  }
  return table;
}

std::string FormatSortedTable(const SortedTable& table) {
  constexpr size_t kBlockBytes = 256 << 10;
  std::string file;
  BlockWriter index;
  BlockWriter block;
  for (const auto& [key, value] : table) {
    block.Add(key, value);
    if (block.size() >= kBlockBytes || key == table.rbegin()->first)
      index.Add(key, block.AppendTo(file));
  }
  std::string footer = BlockWriter().AppendTo(file);
  footer += index.AppendTo(file);
  footer.resize(kFooterBytes - kMagic.size());
  return absl::StrCat(file, footer, kMagic);
}

uint32_t Masked(absl::crc32c_t checksum) {
  return std::rotr(static_cast<uint32_t>(checksum), 15) + 0xA282EAD8;
}

std::string Fixed32(uint32_t word) { return {reinterpret_cast<const char*>(&word), sizeof(word)}; }

std::string Varint(uint64_t number) {
  std::array<uint8_t, 10> bytes;
  return {bytes.data(),
          google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(number, bytes.data())};
}

std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  google::protobuf::io::CodedInputStream input(
      reinterpret_cast<const uint8_t*>(bytes.data()),
      static_cast<int>(std::min<size_t>(bytes.size(), 10)));
  uint64_t number = 0;
  if (!input.ReadVarint64(&number)) return std::nullopt;
  bytes.remove_prefix(input.CurrentPosition());
  return number;
}

}  // namespace graphopt
