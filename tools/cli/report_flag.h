#ifndef TOOLS_CLI_REPORT_FLAG_H_
#define TOOLS_CLI_REPORT_FLAG_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "tools/cli/command.h"
#include "tools/verify/verify.h"

namespace graphopt {

inline constexpr Flag kReportFlag = {"report", "FILE.html",
                                     "Write a page with both graphs and what each pass did. With "
                                     "--verify or a feed's file, it has the times of a run."};

// Runs the optimized graph, and gives the time of each of its nodes or clusters.
absl::StatusOr<std::map<std::string, double>> SecondsByNode(const Optimization& optimization,
                                                            const Trial& trial);

}  // namespace graphopt

#endif  // TOOLS_CLI_REPORT_FLAG_H_
