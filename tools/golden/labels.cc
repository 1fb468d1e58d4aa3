#include "tools/golden/labels.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace graphopt {

std::vector<std::string> LabelLines(const Trace& trace) {
  std::vector<std::string> lines;
  for (const StepRecord& step : trace) {
    // Escaped, so that no node's name can start a line of its own.
    lines.push_back(absl::Utf8SafeCEscape(step.label));
    for (const OpRecord& member : step.members) {
      lines.push_back(absl::StrCat(kMemberIndent, absl::Utf8SafeCEscape(member.label)));
    }
  }
  return lines;
}

}  // namespace graphopt
