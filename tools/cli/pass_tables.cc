#include "tools/cli/pass_tables.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/cli/table.h"

namespace graphopt {
namespace {

void PrintKeptSinks(std::span<const std::string> sinks) {
  constexpr size_t kMostShown = 20;
  if (sinks.empty()) return;
  std::cout << "No --fetch or --target, so keeping " << Counted(sinks.size(), "sink") << ": "
            << absl::StrJoin(sinks.first(std::min(sinks.size(), kMostShown)), ", ");
  if (sinks.size() > kMostShown) std::cout << " and " << sinks.size() - kMostShown << " more";
  std::cout << "\n\n";
}

void PrintOps(const OptimizerReport& report) {
  struct Counts {
    int before = 0;
    int after = 0;
  };
  std::map<std::string, Counts> by_op;
  for (const auto& [op, count] : report.ops_before) by_op[op].before = count;
  for (const auto& [op, count] : report.ops_after) by_op[op].after = count;
  int width = 12;
  for (const auto& [op, counts] : by_op) width = std::max<int>(width, op.size());

  auto print_row = [&](std::string_view title, Counts counts) {
    const int change = counts.after - counts.before;
    std::cout << absl::StrFormat("%-*s %7d %7d%s\n", width, title, counts.before, counts.after,
                                 change == 0 ? "" : absl::StrFormat(" %+7d", change));
  };
  std::cout << absl::StrFormat("%-*s %7s %7s %7s\n", width, "Op", "Before", "After", "Change");
  Counts total;
  for (const auto& [op, counts] : by_op) {
    print_row(op, counts);
    total.before += counts.before;
    total.after += counts.after;
  }
  print_row("All nodes", total);
}

// One row for each pass, however many rounds it took.
std::vector<PassReport> SumRounds(const std::vector<PassReport>& rounds) {
  std::vector<PassReport> passes;
  for (const PassReport& round : rounds) {
    auto pass = std::ranges::find(passes, round.name, &PassReport::name);
    if (pass == passes.end()) pass = passes.insert(pass, {.name = round.name});
    pass->nodes_before += round.nodes_before;
    pass->nodes_after += round.nodes_after;
    pass->seconds += round.seconds;
    for (const auto& [rule, count] : round.rules_fired) pass->rules_fired[rule] += count;
  }
  return passes;
}

void PrintPasses(const OptimizerReport& report) {
  const std::string heading = absl::StrFormat("%-15s %7s %10s", "Pass", "Nodes", "Time");
  std::cout << "\n" << heading << "  Rules\n";
  for (const PassReport& pass : SumRounds(report.passes)) {
    const int change = pass.nodes_after - pass.nodes_before;
    std::cout << absl::StrFormat("%-15s %7s %7.2f ms", pass.name,
                                 change == 0 ? "0" : absl::StrFormat("%+d", change),
                                 pass.seconds * 1e3);
    std::string before_rule;
    for (const auto& [rule, count] : pass.rules_fired) {
      std::cout << before_rule << "  " << rule << " x" << count;
      before_rule = "\n" + std::string(heading.size(), ' ');
    }
    std::cout << "\n";
  }
}

}  // namespace

void PrintPassTables(const OptimizerReport& report) {
  PrintKeptSinks(report.kept_sinks);
  PrintOps(report);
  PrintPasses(report);
}

}  // namespace graphopt
