#ifndef TOOLS_GOLDEN_LABELS_H_
#define TOOLS_GOLDEN_LABELS_H_

#include <string>
#include <string_view>
#include <vector>

#include "executor/trace.h"

namespace graphopt {

inline constexpr std::string_view kMemberIndent = "  ";

// One line for each step, and beneath a cluster's an indented one for each member.
std::vector<std::string> LabelLines(const Trace& trace);

}  // namespace graphopt

#endif  // TOOLS_GOLDEN_LABELS_H_
