#include "tools/cli/table.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace graphopt {

void PrintTable(const std::vector<TableRow>& rows, std::string_view alignments) {
  std::vector<size_t> widths(alignments.size());
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], absl::Utf8SafeCEscape(row[i]).size());
    }
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = absl::Utf8SafeCEscape(row[i]);
      const std::string padding(widths[i] - cell.size(), ' ');
      line += (alignments[i] == 'r' ? padding + cell : cell + padding) + "  ";
    }
    std::cout << absl::StripTrailingAsciiWhitespace(line) << "\n";
  }
}

std::string Counted(size_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string ReadableTime(double micros) {
  if (micros < 1e3) return absl::StrFormat("%.2f us", micros);
  return micros < 1e6 ? absl::StrFormat("%.2f ms", micros / 1e3)
                      : absl::StrFormat("%.2f s", micros / 1e6);
}

}  // namespace graphopt
