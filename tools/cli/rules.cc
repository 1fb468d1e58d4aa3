#include <algorithm>
#include <iostream>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "optimizer/optimizer.h"
#include "tools/cli/subcommands.h"

namespace graphopt {
namespace {

constexpr Flag kMarkdownFlag = {"markdown", "", "Print the table as the manual has it."};

void PrintMarkdown(const std::vector<RuleInfo>& rules) {
  std::cout << "| Pass | Rule | Numerics | Rewrite |\n| --- | --- | --- | --- |\n";
  for (const RuleInfo& rule : rules) {
    std::cout << absl::StrFormat("| `%s` | `%s` | %s | %s |\n", rule.pass, rule.name, rule.numerics,
                                 absl::StrReplaceAll(rule.summary, {{"|", "\\|"}}));
  }
}

void PrintColumns(std::vector<RuleInfo> rules) {
  rules.insert(rules.begin(), {"Pass", "Rule", "Numerics", "Rewrite"});
  int pass_width = 0;
  int name_width = 0;
  for (const RuleInfo& rule : rules) {
    pass_width = std::max(pass_width, static_cast<int>(rule.pass.size()));
    name_width = std::max(name_width, static_cast<int>(rule.name.size()));
  }
  for (const RuleInfo& rule : rules) {
    std::cout << absl::StrFormat("%-*s  %-*s  %-9s  %s\n", pass_width, rule.pass, name_width,
                                 rule.name, rule.numerics, rule.summary);
  }
}

absl::Status ListRules(const Arguments& arguments) {
  if (arguments.Has(kMarkdownFlag)) {
    PrintMarkdown(AllRules());
  } else {
    PrintColumns(AllRules());
  }
  return absl::OkStatus();
}

}  // namespace

Command RulesCommand() {
  return {
      .name = "rules",
      .summary = "List the optimizer's passes and rules.",
      .details =
          "Each comes with what it does to floating point. --passes and --disable take these "
          "names.",
      .flags = {kMarkdownFlag},
      .examples = R"(
  # What does --fast-math admit?
  graphopt rules | grep fast-math
)",
      .run = ListRules,
  };
}

}  // namespace graphopt
