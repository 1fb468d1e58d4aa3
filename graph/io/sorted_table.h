// The file format of a checkpoint's index: blocks of sorted keys with their values.

#ifndef GRAPH_IO_SORTED_TABLE_H_
#define GRAPH_IO_SORTED_TABLE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/crc/crc32c.h"
#include "absl/status/statusor.h"

namespace graphopt {

using SortedTable = std::map<std::string, std::string>;

// DATA_LOSS if it is damaged.
absl::StatusOr<SortedTable> ParseSortedTable(std::string_view bytes);
std::string FormatSortedTable(const SortedTable& table);

// The form in which tables and checkpoints store a checksum.
uint32_t Masked(absl::crc32c_t checksum);

// The bytes of a little-endian word.
std::string Fixed32(uint32_t word);
std::string Varint(uint64_t number);
// Takes one from the front of `bytes`, if there is one.
std::optional<uint64_t> TakeVarint(std::string_view& bytes);

}  // namespace graphopt

#endif  // GRAPH_IO_SORTED_TABLE_H_
