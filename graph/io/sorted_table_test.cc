#include "graph/io/sorted_table.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "snappy.h"

namespace graphopt {
namespace {

// Appends a compressed block with one entry, and returns its handle.
std::string AddBlock(std::string_view key, std::string_view value, std::string& file) {
  const std::string plain = absl::StrCat(Varint(0), Varint(key.size()), Varint(value.size()), key,
                                         value, Fixed32(0), Fixed32(1));
  std::string block;
  snappy::Compress(plain.data(), plain.size(), &block);
  std::string handle = Varint(file.size()) + Varint(block.size());
  block += '\1';
  absl::StrAppend(&file, block, Fixed32(Masked(absl::ComputeCrc32c(block))));
  return handle;
}

TEST(SortedTable, ReadsBlocksThatSnappyCompressed) {
  const std::string value(500, 'x');
  std::string file;
  const std::string data = AddBlock("weights", value, file);
  const std::string index = AddBlock("weights", data, file);
  const std::string plain = FormatSortedTable({});
  std::string footer = index + index;
  footer.resize(40);
  absl::StrAppend(&file, footer, plain.substr(plain.size() - 8));
  ASSERT_LT(file.size(), value.size());
  EXPECT_EQ(ParseSortedTable(file).value(), (SortedTable{{"weights", value}}));
}

}  // namespace
}  // namespace graphopt
