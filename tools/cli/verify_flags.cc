#include "tools/cli/verify_flags.h"

#include <cmath>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "tools/cli/session_flags.h"
#include "tools/cli/table.h"

namespace graphopt {

absl::StatusOr<VerifyOptions> VerifyOptionsFrom(const Arguments& arguments, const Flag& feed_flag,
                                                const Flag& init_flag) {
  VerifyOptions options = {.initializers = arguments.All(init_flag)};
  if (const std::string text = arguments.Last(kSeedFlag, "0");
      !absl::SimpleAtoi(text, &options.seed)) {
    return UsageError(
        absl::StrCat("--seed takes a whole number that is not negative, not \"", text, "\""));
  }
  if (arguments.Has(kToleranceFlag)) {
    ASSIGN_OR_RETURN(options.tolerance, arguments.Number(kToleranceFlag, 0));
  }
  for (const std::string& value : arguments.All(feed_flag)) {
    const bool may_lack_file = feed_flag.value.ends_with(']');
    if (may_lack_file && !absl::StrContains(value, '=')) continue;
    ASSIGN_OR_RETURN(auto feed, ReadFeed(feed_flag, value));
    options.feeds[TensorName::Parse(feed.first).ToString()] = std::move(feed.second);
  }
  return options;
}

std::string DescribeAgreement(const Comparison& comparison) {
  std::string text = Counted(comparison.fetches, "tensor");
  if (comparison.variables > 0)
    absl::StrAppend(&text, " and ", Counted(comparison.variables, "variable"));
  absl::StrAppend(&text, " in ", Counted(comparison.trials, "run"));
  if (comparison.random_inputs > 0) {
    absl::StrAppend(&text, " with ", Counted(comparison.random_inputs, "random feed"));
  }
  if (comparison.tolerance.share == 0) return text + ", bit for bit";
  return absl::StrFormat("%s; largest difference %.2g, tolerance %g", text,
                         comparison.largest_share, comparison.tolerance.share);
}

std::string DescribeDifference(const Comparison& comparison) {
  return absl::StrFormat("%s (tolerance %g)", comparison.difference.value_or(""),
                         comparison.tolerance.share);
}

}  // namespace graphopt
