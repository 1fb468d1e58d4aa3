#include "tools/cli/command.h"

#include <getopt.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/names.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

constexpr std::string_view kUsageMark = "graphopt/usage";
constexpr int kHelpWidth = 100;

// What getopt_long returns.
constexpr int kFoundOperand = 1;
constexpr int kFoundFlag = 2;
constexpr int kFoundHelp = 'h';

bool HasOptionalValue(const Flag& flag) { return flag.value.starts_with('['); }

// Such as "--fetch=TENSOR".
std::string FormOf(const Flag& flag) {
  if (HasOptionalValue(flag)) return absl::StrCat("--", flag.name, "[=", flag.value.substr(1));
  return absl::StrCat("--", flag.name, flag.value.empty() ? "" : "=", flag.value);
}

std::vector<option> OptionsOf(const Command& command) {
  std::vector<option> options = {{"help", no_argument, nullptr, kFoundFlag}};
  for (const Flag& flag : command.flags) {
    int takes = flag.value.empty() ? no_argument : required_argument;
    if (HasOptionalValue(flag)) takes = optional_argument;
    options.push_back({flag.name, takes, nullptr, kFoundFlag});
  }
  options.push_back({});
  return options;
}

// Only a whole name counts. getopt_long also takes prefixes, which a new flag could break.
absl::StatusOr<const Flag*> FlagSpelt(const Command& command, std::string_view spelling) {
  std::vector<std::string> names = {"--help"};
  for (const Flag& flag : command.flags) {
    names.push_back(absl::StrCat("--", flag.name));
    if (names.back() == spelling) return &flag;
  }
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  return UsageError(absl::StrCat(command.name, " has no flag \"", spelling, "\"",
                                 DidYouMean(spelling, candidates)));
}

absl::Status CheckChoice(const Flag& flag, std::string_view value) {
  const std::vector<std::string_view> choices = absl::StrSplit(flag.value, '|');
  if (choices.size() == 1 || std::ranges::count(choices, value) > 0) return absl::OkStatus();
  return UsageError(absl::StrCat("--", flag.name, " takes ", flag.value, ", not \"", value, "\"",
                                 DidYouMean(value, choices)));
}

// `word` is the flag as it was written, and `value` what getopt_long found for it, if anything.
absl::Status AddFlag(const Command& command, std::string_view word, const char* value,
                     Arguments& arguments) {
  const std::string_view spelling = word.substr(0, word.find('='));
  const bool joined = spelling != word;
  ASSIGN_OR_RETURN(const Flag* const flag, FlagSpelt(command, spelling));
  const std::string text = value != nullptr ? value : "";
  if (flag->may_be_blank && joined && text.empty()) return absl::OkStatus();
  if (flag->value.empty()) {
    if (joined) return UsageError(absl::StrCat(spelling, " takes no value"));
  } else if (joined ? text.empty()
                    : !HasOptionalValue(*flag) && (text.empty() || text.starts_with("--"))) {
    return UsageError(absl::StrCat(spelling, " needs a value: ", FormOf(*flag)));
  }
  RETURN_IF_ERROR(CheckChoice(*flag, text));
  arguments.values[flag->name].push_back(text);
  return absl::OkStatus();
}

absl::Status CheckOperands(const Command& command, const std::vector<std::string>& operands) {
  std::string_view name = command.operand;
  const bool repeats = absl::ConsumeSuffix(&name, "...");
  const size_t most = name.empty() ? 0 : 1 + std::ranges::count(name, ' ');
  if (operands.size() < most && !name.starts_with('[')) {
    return UsageError(absl::StrCat(command.name, most == 1 ? " needs a " : " needs ",
                                   absl::StrReplaceAll(name, {{" ", " and "}})));
  }
  if (operands.size() > most && !repeats) {
    return UsageError(absl::StrCat("unexpected argument \"", operands[most], "\""));
  }
  return absl::OkStatus();
}

// Ends the last line of `out` with `text`, which starts at `column` on each line that it takes.
void AppendWrapped(std::string& out, std::string_view text, int column) {
  int used = column;
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    const bool first = used == column;
    if (!first && used + 1 + word.size() > kHelpWidth) {
      absl::StrAppend(&out, "\n", std::string(column, ' '));
      used = column;
    } else if (!first) {
      out += ' ';
      ++used;
    }
    out += word;
    used += word.size();
  }
  out += '\n';
}

}  // namespace

std::vector<std::string> Arguments::All(const Flag& flag) const {
  return Has(flag) ? values.at(flag.name) : std::vector<std::string>();
}

std::string Arguments::Last(const Flag& flag, std::string_view otherwise) const {
  return Has(flag) ? values.at(flag.name).back() : std::string(otherwise);
}

absl::StatusOr<double> Arguments::Number(const Flag& flag, double otherwise) const {
  if (!Has(flag)) return otherwise;
  double number = 0;
  if (absl::SimpleAtod(Last(flag), &number) && std::isfinite(number) && number >= 0) return number;
  return UsageError(absl::StrCat("--", flag.name, " takes a number that is not negative, not \"",
                                 Last(flag), "\""));
}

absl::StatusOr<absl::Duration> Arguments::Seconds(const Flag& flag,
                                                  absl::Duration otherwise) const {
  constexpr double kMost = 1e9;  // Clocks can still add it.
  ASSIGN_OR_RETURN(const double seconds, Number(flag, absl::ToDoubleSeconds(otherwise)));
  return absl::Seconds(std::min(seconds, kMost));
}

absl::StatusOr<int64_t> Arguments::Integer(const Flag& flag, int64_t otherwise, int64_t least,
                                           int64_t most) const {
  if (!Has(flag)) return otherwise;
  int64_t number = 0;
  if (absl::SimpleAtoi(Last(flag), &number) && number >= least && number <= most) return number;
  return UsageError(absl::StrCat("--", flag.name, " takes a number from ", least, " to ", most,
                                 ", not \"", Last(flag), "\""));
}

absl::StatusOr<Arguments> ParseArguments(const Command& command, std::span<char* const> words) {
  const std::vector<option> options = OptionsOf(command);
  const int count = static_cast<int>(words.size());
  Arguments arguments;
  optind = 0;  // Starts afresh.
  for (int next = 1; next < count; next = optind) {
    const std::string_view word = words[next];
    // "-" keeps the words in their order, and ":" leaves the messages to us.
    const int found = getopt_long(count, words.data(), "-:h", options.data(), nullptr);
    if (found == -1) {  // After "--", all are operands.
      arguments.operands.insert(arguments.operands.end(), words.begin() + optind, words.end());
      break;
    }
    if (found == kFoundHelp || word == "--help") return Arguments{.wants_help = true};
    if (found == kFoundOperand) {
      arguments.operands.emplace_back(word);
    } else {
      RETURN_IF_ERROR(AddFlag(command, word, found == kFoundFlag ? optarg : nullptr, arguments));
    }
  }
  RETURN_IF_ERROR(CheckOperands(command, arguments.operands));
  return arguments;
}

std::string HelpFor(const Command& command) {
  constexpr int kHelpColumn = 29;
  std::string help =
      absl::StrCat("usage: graphopt ", command.name, command.operand.empty() ? "" : " ",
                   command.operand, command.flags.empty() ? "" : " [FLAGS]", "\n\n");
  AppendWrapped(help, absl::StrCat(command.summary, " ", command.details), 0);
  if (!command.flags.empty()) help += "\nFlags:\n";
  for (const Flag& flag : command.flags) {
    std::string form = "  " + FormOf(flag);
    if (form.size() >= kHelpColumn) absl::StrAppend(&help, std::exchange(form, ""), "\n");
    absl::StrAppendFormat(&help, "%-*s", kHelpColumn, form);
    AppendWrapped(help, flag.help, kHelpColumn);
  }
  absl::StrAppend(&help, "\nExamples:", command.examples);
  return help;
}

absl::Status UsageError(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kUsageMark, absl::Cord());
  return status;
}

bool IsUsageError(const absl::Status& status) { return status.GetPayload(kUsageMark).has_value(); }

}  // namespace graphopt
