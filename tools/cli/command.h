#ifndef TOOLS_CLI_COMMAND_H_
#define TOOLS_CLI_COMMAND_H_

// How a subcommand declares its flags, from which both its parser and its help are made.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace graphopt {

struct Flag {
  const char* name;
  // What help shows for its value, or nothing for a switch. "a|b" admits only those choices.
  // "[VALUE]" may be left out, so it only counts after "=".
  std::string_view value;
  std::string_view help;
  bool may_be_blank = false;  // Then "--flag=" counts as not given.
};

struct Arguments {
  bool Has(const Flag& flag) const { return values.contains(flag.name); }
  // One for each time that the flag was given.
  std::vector<std::string> All(const Flag& flag) const;
  std::string Last(const Flag& flag, std::string_view otherwise = "") const;
  // The last value as a number, or a usage error. The first two take none that is negative.
  absl::StatusOr<double> Number(const Flag& flag, double otherwise) const;
  absl::StatusOr<absl::Duration> Seconds(const Flag& flag, absl::Duration otherwise) const;
  absl::StatusOr<int64_t> Integer(const Flag& flag, int64_t otherwise, int64_t least,
                                  int64_t most) const;

  bool wants_help = false;
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> values;
};

struct Command {
  std::string_view name;
  // "MODEL" for exactly one, "[MODEL]" for at most one, "PATH..." for at least one, "A B" for two,
  // or nothing.
  std::string_view operand;
  std::string_view summary;
  std::string_view details;
  std::vector<Flag> flags;
  std::string_view examples;
  absl::Status (*run)(const Arguments&);
};

// `words` starts with the subcommand's name.
absl::StatusOr<Arguments> ParseArguments(const Command& command, std::span<char* const> words);

std::string HelpFor(const Command& command);

// An error in how the command was called, as opposed to a failure of its work.
absl::Status UsageError(std::string_view message);
bool IsUsageError(const absl::Status& status);

// A failure that the subcommand's own output has explained, so that no error line follows.
inline absl::Status ReportedFailure() { return absl::UnknownError(""); }

}  // namespace graphopt

#endif  // TOOLS_CLI_COMMAND_H_
