#ifndef TOOLS_GOLDEN_REVISION_H_
#define TOOLS_GOLDEN_REVISION_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/golden/golden_file.h"

namespace graphopt {

// The text of each of a section's lines, after kMemberIndent if it lies deeper than the first.
std::vector<std::string> ContentOf(const GoldenSection& section);

// Changes to a golden file that leave its comments, layout and line endings as they are.
class Revision {
 public:
  // Makes ContentOf(section) equal `content`, touching as few lines as it can.
  void Rewrite(const GoldenSection& section, std::span<const std::string> content);
  void InsertAfter(int line_number, std::string text);

  std::string ApplyTo(std::span<const GoldenLine> lines) const;

 private:
  struct Change {
    std::optional<std::string> text;  // In place of the indent and text. Empty removes them.
    std::vector<std::string> lines_after;
  };

  std::map<int, Change> changes_;  // By line number.
};

}  // namespace graphopt

#endif  // TOOLS_GOLDEN_REVISION_H_
