#include <iostream>
#include <string>
#include <vector>

#include "graph/status_macros.h"
#include "tools/cli/subcommands.h"
#include "tools/golden/check.h"

namespace graphopt {
namespace {

constexpr Flag kUpdateFlag = {"update", "", "Rewrite the expectations that fail or are missing."};

absl::Status Test(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::vector<std::string> files, FindGoldenFiles(arguments.operands));
  size_t failed = 0;
  bool any_outdated = false;
  for (const std::string& file : files) {
    const GoldenResult result =
        arguments.Has(kUpdateFlag) ? UpdateGoldenFile(file) : CheckGoldenFile(file);
    std::string_view verdict = "PASS";
    if (result.verdict == Verdict::kUpdated) {
      verdict = "UPDATED";
    } else if (result.verdict != Verdict::kPassed) {
      verdict = "FAIL";
      ++failed;
    }
    any_outdated |= result.verdict == Verdict::kOutdated;
    std::cout << verdict << " " << file << "\n" << result.report << std::flush;
  }
  if (any_outdated) std::cout << "If the lines marked + are right, run again with --update.\n";
  std::cout << files.size() - failed << " passed, " << failed << " failed\n";
  return failed == 0 ? absl::OkStatus() : ReportedFailure();
}

}  // namespace

Command TestCommand() {
  return {
      .name = "test",
      .operand = "PATH...",
      .summary = "Check golden files: what a graph executes, and what it returns.",
      .details = "PATH is a golden file, or a folder to search for *.golden.",
      .flags = {kUpdateFlag},
      .examples = R"(
  # Save a graph and a run as negate.golden:
      graphopt golden 1
      [graph]
      x = Placeholder() : f32[2]
      y = Neg(x)
      [run]
      feed x = f32[2] [1, 2]
      fetch y

  # Record its labels and values, then check every file in this folder.
  graphopt test --update negate.golden
  graphopt test .
)",
      .run = Test,
  };
}

}  // namespace graphopt
