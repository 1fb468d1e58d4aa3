#ifndef TOOLS_CLI_TABLE_H_
#define TOOLS_CLI_TABLE_H_

#include <string>
#include <vector>

namespace graphopt {

using TableRow = std::vector<std::string>;

// `alignments` has an 'l' or an 'r' for each column. Cells are escaped, so that no name from a
// model can start a line or steer the terminal.
void PrintTable(const std::vector<TableRow>& rows, std::string_view alignments);

// Such as "1 sink" or "2 sinks".
std::string Counted(size_t count, std::string_view noun);

// Such as "1.25 ms".
std::string ReadableTime(double micros);

}  // namespace graphopt

#endif  // TOOLS_CLI_TABLE_H_
