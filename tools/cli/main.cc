#include <cstdlib>
#include <iostream>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "tools/cli/command.h"
#include "tools/cli/completion.h"
#include "tools/cli/limit_flags.h"
#include "tools/cli/subcommands.h"

namespace graphopt {
namespace {

constexpr std::string_view kVersion = "1.0.0";
constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

std::string Overview(std::span<const Command> commands) {
  std::string help =
      "usage: graphopt COMMAND [ARGUMENTS]\n\nOptimizes and runs TensorFlow graphs.\n\nCommands:\n";
  for (const Command& command : commands) {
    absl::StrAppendFormat(&help, "  %-10s%s\n", command.name, command.summary);
  }
  return help + R"(
Examples:
  graphopt inspect model.pb
  graphopt optimize model.pb --fetch=logits --output=small.pb
  graphopt run model.pb --feed=image=cat.npy --fetch=logits --labels
  graphopt serve --listen=127.0.0.1:2222
  graphopt test tests/golden

'graphopt COMMAND --help' shows a command's flags and more examples.
'graphopt --version' prints the version, and 'graphopt --completion' a script for bash or zsh.
)";
}

absl::StatusOr<const Command*> CommandNamed(std::span<const Command> commands,
                                            std::string_view name) {
  std::vector<std::string_view> names = {"--help", "--version", "--completion"};
  for (const Command& command : commands) {
    if (command.name == name) return &command;
    names.push_back(command.name);
  }
  return UsageError(absl::StrCat("there is no command \"", name, "\"", DidYouMean(name, names)));
}

absl::Status Execute(const Command& command, std::span<char* const> words) {
  ASSIGN_OR_RETURN(const Arguments arguments, ParseArguments(command, words));
  RETURN_IF_ERROR(ApplyLimitFlags(GraphLimits(), arguments));
  if (!arguments.wants_help) return command.run(arguments);
  std::cout << HelpFor(command);
  return absl::OkStatus();
}

// Reports `status`, and returns the exit status for it.
int Conclude(absl::Status status, std::string_view invocation) {
  if (!std::cout.flush()) status.Update(absl::DataLossError("cannot write to standard output"));
  if (status.ok()) return EXIT_SUCCESS;
  if (status == ReportedFailure()) return kExitFailure;
  if (IsUsageError(status)) {
    std::cerr << "error: " << status.message() << "\nSee '" << invocation << " --help'.\n";
    return kExitUsage;
  }
  std::cerr << "error: " << absl::StatusCodeToString(status.code()) << ": " << status.message()
            << "\n";
  return kExitFailure;
}

int Main(std::span<char* const> words) {
  std::vector<Command> commands = {InspectCommand(), OptimizeCommand(), CompareCommand(),
                                   RunCommand(),     BenchCommand(),    ServeCommand(),
                                   TestCommand()};
  for (Command& command : commands) AddLimitFlags(GraphLimits(), command);
  commands.insert(commands.end(), {OpsCommand(), RulesCommand()});
  if (words.size() < 2) {
    std::cerr << Overview(commands);
    return kExitUsage;
  }
  const std::string_view name = words[1];
  if (name == "--help" || name == "-h" || name == "help") {
    std::cout << Overview(commands);
    return Conclude(absl::OkStatus(), "graphopt");
  }
  if (name == "--version" || name == "--completion") {
    std::cout << (name == "--version" ? absl::StrCat("graphopt ", kVersion, "\n")
                                      : CompletionScript(commands));
    return Conclude(absl::OkStatus(), "graphopt");
  }
  const absl::StatusOr<const Command*> command = CommandNamed(commands, name);
  if (!command.ok()) return Conclude(command.status(), "graphopt");
  return Conclude(Execute(**command, words.subspan(1)), absl::StrCat("graphopt ", name));
}

}  // namespace
}  // namespace graphopt

int main(int argc, char** argv) {
  // No static destructors: a compilation whose result nobody needs may still be running.
  std::quick_exit(graphopt::Main({argv, static_cast<size_t>(argc)}));
}
