#include "tools/cli/limit_flags.h"

#include <array>
#include <cstdint>
#include <set>
#include <string>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

Flag FlagOf(const Limit& limit) {
  static absl::NoDestructor<std::set<std::string>> texts;  // A flag only points to them.
  const std::string help =
      absl::StrCat("The most ", limit.unit, ". The default is ", limit.value, ".");
  return {texts->emplace(limit.flag).first->c_str(), "N", *texts->insert(help).first};
}

}  // namespace

Limits GraphLimits() {
  static constexpr std::array kLimits = {&limits::tensor_bytes, &limits::step_bytes, &limits::nodes,
                                         &limits::call_depth, &limits::loop_depth};
  return kLimits;
}

void AddLimitFlags(Limits limits, Command& command) {
  for (const Limit* limit : limits) command.flags.push_back(FlagOf(*limit));
}

absl::Status ApplyLimitFlags(Limits limits, const Arguments& arguments) {
  constexpr int64_t kMost = int64_t{1} << 50;
  for (Limit* limit : limits) {
    ASSIGN_OR_RETURN(limit->value, arguments.Integer(FlagOf(*limit), limit->value, 1, kMost));
  }
  return absl::OkStatus();
}

}  // namespace graphopt
