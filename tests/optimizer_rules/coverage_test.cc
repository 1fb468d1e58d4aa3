// Each rule has a test where it fires, one where it declines, and a row in the manual.

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "executor/session.h"
#include "graph/io/file.h"
#include "graph/link.h"
#include "tests/optimizer_rules/fixture.h"
#include "tools/golden/check.h"
#include "tools/golden/golden_file.h"

namespace graphopt {
namespace {

// Those of a title such as "FoldBatchNorm declines, ExpandBatchNorm fires: why".
std::vector<Claim> ClaimsOf(std::string_view title) {
  std::vector<Claim> claims;
  for (const std::string_view part : absl::StrSplit(title.substr(0, title.find(':')), ", ")) {
    const std::vector<std::string> words = absl::StrSplit(part, ' ');
    if (words.size() == 2 && (words[1] == "fires" || words[1] == "declines")) {
      claims.push_back({words[0], words[1] == "fires"});
    }
  }
  return claims;
}

bool IsExact(std::string_view rule) {
  return std::ranges::any_of(AllRules(), [&](const RuleInfo& info) {
    return info.name == rule && info.numerics == "exact";
  });
}

void CheckClaims(const GraphSpec& graph, const GoldenRun& run, std::set<Claim>& proven) {
  const RunSpec& spec = run.spec;
  Endpoints endpoints = {.fetches = spec.fetches, .targets = spec.targets};
  for (const RunSpec::Feed& feed : spec.feeds) endpoints.feeds.push_back(feed.name);
  Session session(Link(graph).value(),
                  {.disabled = spec.disabled, .fast_math = spec.fast_math, .jit = spec.jit});
  const auto callable = session.Prepare(endpoints);
  ASSERT_TRUE(callable.ok()) << callable.status();
  for (const Claim& claim : ClaimsOf(run.settings.argument)) {
    ExpectHolds(claim, (*callable)->report());
    EXPECT_TRUE(run.same_as_unoptimized) << "a claim needs same-as-unoptimized";
    EXPECT_FALSE(spec.disabled.contains(claim.rule)) << "the rule is disabled";
    if (claim.fires && IsExact(claim.rule) && !run.error) {
      EXPECT_EQ(run.tolerance, 0) << "an exact rule needs tolerance 0";
    }
    proven.insert(claim);
  }
}

std::set<Claim> CheckGoldenClaims() {
  std::set<Claim> proven;
  const auto paths = FindGoldenFiles({{"tests/golden/optimizer"}});
  for (const std::string& path : paths.value()) {
    const std::string text = ReadFile(path).value();
    const auto file = ParseGoldenFile(text, std::filesystem::path(path).parent_path());
    for (const GoldenRun& run : file.value().runs) {
      SCOPED_TRACE(absl::StrCat(path, ":", run.settings.header_line));
      if (!ClaimsOf(run.settings.argument).empty()) CheckClaims(file->graph, run, proven);
    }
  }
  return proven;
}

// RuleTest checks each of these as it runs.
void AddClaimsOfTests(std::set<Claim>& claims) {
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int i = 0; i < all.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      if (const auto claim = ClaimOf(*suite.GetTestInfo(j))) claims.insert(*claim);
    }
  }
}

TEST(EachRule, HasATestWhereItFiresAndOneWhereItDeclines) {
  std::set<Claim> claims = CheckGoldenClaims();
  AddClaimsOfTests(claims);
  for (const RuleInfo& rule : AllRules()) {
    for (const bool fires : {true, false}) {
      EXPECT_EQ(claims.erase({std::string(rule.name), fires}), 1)
          << "tests/golden/optimizer needs a [run " << rule.name << (fires ? " fires" : " declines")
          << ": why]. See \"Adding a rule\" in docs/optimizer.md.";
    }
  }
  for (const Claim& claim : claims) ADD_FAILURE() << "a test names " << claim.rule << ", no rule";
}

TEST(EachRule, HasItsRowInTheManual) {
  std::vector<std::string> expected;
  for (const RuleInfo& rule : AllRules()) {
    const std::string summary = absl::StrReplaceAll(rule.summary, {{"|", "\\|"}});
    expected.push_back(absl::StrCat("| `", rule.pass, "` | `", rule.name, "` | ", rule.numerics,
                                    " | ", summary, " |"));
  }
  const std::vector<std::string> lines =
      absl::StrSplit(ReadFile("docs/optimizer.md").value(), '\n');
  const auto header = std::ranges::find(lines, "| Pass | Rule | Numerics | Rewrite |");
  ASSERT_GE(lines.end() - header, 2) << "docs/optimizer.md has no table of rules";
  const std::vector<std::string> rows(header + 2, std::find(header + 2, lines.end(), ""));
  const auto [row, wanted] = std::ranges::mismatch(rows, expected);
  EXPECT_EQ(row == rows.end() ? "" : *row, wanted == expected.end() ? "" : *wanted)
      << "Replace the table in docs/optimizer.md with the output of `graphopt rules --markdown`.";
}

}  // namespace
}  // namespace graphopt
