#ifndef TOOLS_GOLDEN_DIFF_H_
#define TOOLS_GOLDEN_DIFF_H_

#include <span>
#include <string>
#include <vector>

namespace graphopt {

// The old lines [old_begin, old_end) give way to the new lines [new_begin, new_end).
struct Hunk {
  int old_begin;
  int old_end;
  int new_begin;
  int new_end;
};

// In order, and none if the lines are equal. It takes O(n log n) time, and is the shortest diff
// when no line repeats, as with labels.
std::vector<Hunk> Diff(std::span<const std::string> old_lines,
                       std::span<const std::string> new_lines);

// The changed lines after "- " and "+ ", and a few around them. Long lines are cut.
std::string FormatDiff(std::span<const std::string> old_lines,
                       std::span<const std::string> new_lines);

}  // namespace graphopt

#endif  // TOOLS_GOLDEN_DIFF_H_
