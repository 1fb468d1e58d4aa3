#ifndef TOOLS_CLI_VERIFY_FLAGS_H_
#define TOOLS_CLI_VERIFY_FLAGS_H_

// What `optimize --verify` and `compare` share.

#include <string>

#include "absl/status/statusor.h"
#include "tools/cli/command.h"
#include "tools/verify/verify.h"

namespace graphopt {

inline constexpr Flag kSeedFlag = {"seed", "N", "Draw other random feeds. The default is 0."};
inline constexpr Flag kToleranceFlag = {
    "tolerance", "SHARE",
    "Let floats differ by this share of their tensor's largest, or at 0 not at all."};

// From the two above, the values of `feed_flag` that name a file, and `init_flag`.
absl::StatusOr<VerifyOptions> VerifyOptionsFrom(const Arguments& arguments, const Flag& feed_flag,
                                                const Flag& init_flag);

// What was compared, and how close it was.
std::string DescribeAgreement(const Comparison& comparison);
// Of a comparison that has a difference.
std::string DescribeDifference(const Comparison& comparison);

}  // namespace graphopt

#endif  // TOOLS_CLI_VERIFY_FLAGS_H_
