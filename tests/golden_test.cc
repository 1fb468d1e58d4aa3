// One test for each file under tests/golden.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "gtest/gtest.h"
#include "tools/golden/check.h"
#include "tools/golden/matchers.h"

namespace graphopt {
namespace {

constexpr std::string_view kFolder = "tests/golden/";

std::vector<std::string> AllFiles() { return FindGoldenFiles({{std::string(kFolder)}}).value(); }

std::string TestName(const testing::TestParamInfo<std::string>& file) {
  std::string name(absl::StripSuffix(absl::StripPrefix(file.param, kFolder), ".golden"));
  std::ranges::replace_if(name, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  return name;
}

using GoldenTest = testing::TestWithParam<std::string>;

TEST_P(GoldenTest, Passes) { EXPECT_TRUE(PassesGoldenFile(GetParam())); }

INSTANTIATE_TEST_SUITE_P(Files, GoldenTest, testing::ValuesIn(AllFiles()), TestName);

}  // namespace
}  // namespace graphopt
