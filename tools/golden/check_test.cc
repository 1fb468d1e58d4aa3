#include "tools/golden/check.h"

#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "graph/io/file.h"
#include "graph/io/notation.h"
#include "graph/io/npy.h"
#include "gtest/gtest.h"
#include "tools/golden/compare.h"
#include "tools/golden/diff.h"

namespace graphopt {
namespace {

using testing::HasSubstr;

constexpr std::string_view kStart = R"(graphopt golden 1
[graph]
x = Placeholder() : f32[2]
a = Neg(x)
y = Relu(a)
[run]
feed x = f32[2] [-1, -2]
fetch y
)";

constexpr std::string_view kExpectations = R"(
[labels]
a = Neg(_recv_x_0)
y = Relu(a)

[values]
y = f32[2] [1, 2]
)";

class GoldenFileTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }

  std::string PathOf(std::string_view name) const { return absl::StrCat(folder_, "/", name); }

  GoldenResult Check(std::string_view text) const {
    EXPECT_TRUE(WriteFile(PathOf("a.golden"), text).ok());
    return CheckGoldenFile(PathOf("a.golden"));
  }

  // The text that an update makes of `text`, which must fail before and pass after.
  std::string Updated(std::string_view text) const {
    EXPECT_EQ(Check(text).verdict, Verdict::kOutdated);
    const GoldenResult result = UpdateGoldenFile(PathOf("a.golden"));
    EXPECT_EQ(result.verdict, Verdict::kUpdated) << result.report;
    EXPECT_EQ(CheckGoldenFile(PathOf("a.golden")).report, "");
    return ReadFile(PathOf("a.golden")).value();
  }

  // Why `text` fails in a way that an update neither mends nor touches.
  std::string Refusal(std::string_view text) const {
    EXPECT_EQ(Check(text).verdict, Verdict::kBroken);
    const GoldenResult result = UpdateGoldenFile(PathOf("a.golden"));
    EXPECT_EQ(result.verdict, Verdict::kBroken);
    EXPECT_EQ(ReadFile(PathOf("a.golden")).value(), text);
    return result.report;
  }

  static std::string Start(std::string_view rest) { return absl::StrCat(kStart, rest); }
  static std::string StartWith(std::string_view old_text, std::string_view new_text) {
    return absl::StrReplaceAll(kStart, {{old_text, new_text}});
  }

  std::string folder_ = testing::TempDir() + "golden_XXXXXX";
};

TEST_F(GoldenFileTest, UpdateAddsMissingExpectations) {
  EXPECT_EQ(Updated(kStart), Start(kExpectations));
  EXPECT_EQ(Updated(kStart.substr(0, kStart.size() - 1)), Start(kExpectations));
}

TEST_F(GoldenFileTest, UpdateKeepsByteOrderMarkAndLineEndings) {
  auto as_on_windows = [](std::string_view text) {
    return "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  };
  EXPECT_EQ(Updated(as_on_windows(kStart)), as_on_windows(Start(kExpectations)));
}

TEST_F(GoldenFileTest, UpdateKeepsCommentsLayoutAndCloseValues) {
  EXPECT_EQ(Updated(Start(R"([values]
y:0 =  f32[2] [1.000001, 2.0]
gone = f32[] 1  # Stale.
[labels]  # Heading.
    # Before.
    a = Abs(_recv_x_0)   # Beside.

# After.
)")),
            Start(R"([values]
y:0 =  f32[2] [1.000001, 2.0]
# Stale.
[labels]  # Heading.
    # Before.
    a = Neg(_recv_x_0)   # Beside.
    y = Relu(a)

# After.
)"));
}

TEST_F(GoldenFileTest, OnlyTheSectionsThatARunHasAreChecked) {
  EXPECT_EQ(Updated(Start("[values]\n")), Start("[values]\ny = f32[2] [1, 2]\n"));
}

TEST_F(GoldenFileTest, ToleranceIsPerRun) {
  constexpr std::string_view kValues = "[values]\ny = f32[2] [1.01, 2]\n";
  EXPECT_THAT(Check(Start(kValues)).report, HasSubstr("a.golden:10: y: 1 of 2 elements differ"));
  EXPECT_EQ(Check(absl::StrCat(kStart, "tolerance 0.1\n", kValues)).verdict, Verdict::kPassed);
}

TEST_F(GoldenFileTest, AHashInAStringIsNoComment) {
  EXPECT_THAT(Updated(R"(graphopt golden 1
[graph]
x = Placeholder() : string[]
[run]
feed x = string[] "a \" # b"  # A comment.
fetch x
)"),
              HasSubstr("\nx = string[] \"a \\\" # b\"\n"));
}

TEST_F(GoldenFileTest, UpdateWritesAValueThatIsInAFile) {
  const std::string text = Start("[values]\ny = y.npy\n");
  EXPECT_EQ(Updated(text), text);
  EXPECT_EQ(FormatTensor(ReadNpy(PathOf("y.npy")).value()), "f32[2] [1, 2]");
}

TEST_F(GoldenFileTest, UpdateNeverOverwritesAFeed) {
  ASSERT_TRUE(WriteNpy(Tensor::Of<float>({2}, {-1, -2}), PathOf("x.npy")).ok());
  EXPECT_THAT(Refusal(StartWith("f32[2] [-1, -2]", "x.npy") + "[values]\ny = ./x.npy\n"),
              HasSubstr("needs that file as it is"));
  EXPECT_EQ(FormatTensor(ReadNpy(PathOf("x.npy")).value()), "f32[2] [-1, -2]");
}

TEST_F(GoldenFileTest, AnErrorMatchesByCodeAndPartOfItsMessage) {
  const std::string start = StartWith("fetch y", "fetch z") + "[error]\n";
  EXPECT_EQ(Check(start + "NOT_FOUND: no node \"z\"\n").verdict, Verdict::kPassed);
  EXPECT_EQ(Check(start + "NOT_FOUND: no node \"q\"\n").verdict, Verdict::kOutdated);
  EXPECT_EQ(Check(start + "NOT_FOUND\nsomething else\n").verdict, Verdict::kOutdated);
  EXPECT_EQ(Check(start + "INTERNAL: no node \"z\"\n").verdict, Verdict::kOutdated);
  EXPECT_THAT(Updated(start), HasSubstr("[error]\nNOT_FOUND: "));
}

TEST_F(GoldenFileTest, UpdateNeverSwapsSuccessAndFailure) {
  EXPECT_THAT(Refusal(StartWith("fetch y", "fetch z")), HasSubstr("the run fails with NOT_FOUND"));
  EXPECT_THAT(Refusal(Start("[error]\n")), HasSubstr("the run succeeds"));
}

TEST_F(GoldenFileTest, MistakesAreNamedWithTheirLine) {
  EXPECT_THAT(Refusal(""), HasSubstr("a.golden: a golden file starts with"));
  EXPECT_THAT(Refusal("\xFF\xFEg"), HasSubstr("UTF-16"));
  EXPECT_THAT(Refusal("graphopt golden 1\r[graph]\r"), HasSubstr("lines end in CR"));
  EXPECT_THAT(Refusal("graphopt golden 1\n[run\xC2\xA0x]"), HasSubstr("run\\xc2\\xa0x"));
  EXPECT_THAT(Refusal(StartWith("golden 1", "golden 2")), HasSubstr("line 1: the file has format"));
  EXPECT_THAT(Refusal(StartWith("Neg(x)", "Neg(x")), HasSubstr("line 4"));
  EXPECT_THAT(Refusal(StartWith("[-1, -2]", "[1, 2, 3]")), HasSubstr("line 7: "));
  EXPECT_THAT(Refusal(StartWith("fetch y", "")), HasSubstr("line 6: a run needs a fetch"));
  EXPECT_THAT(Refusal(Start("fastmath\n")), HasSubstr("line 9: a run has no setting \"fastmath\"; "
                                                      "did you mean \"fast-math\"?"));
  EXPECT_THAT(Refusal(Start("jit of\n")), HasSubstr("did you mean \"off\"?"));
  EXPECT_THAT(Refusal(Start("tolerance -1\n")), HasSubstr("line 9: tolerance takes"));
  EXPECT_THAT(Refusal(Start("[lables]\n")), HasSubstr("did you mean \"labels\"?"));
  EXPECT_THAT(Refusal(Start("[labels]\n[labels]\n")), HasSubstr("line 10: this run already has"));
  EXPECT_THAT(Refusal(Start("[labels]\n[error]\n")), HasSubstr("line 10: a run with [error]"));
  EXPECT_THAT(Refusal("graphopt golden 1\n[graph gone.pb]\n"), HasSubstr("gone.pb"));
  EXPECT_THAT(Refusal(kStart.substr(0, kStart.find("[run]"))), HasSubstr("no [run]"));
}

TEST_F(GoldenFileTest, FoldersAreSearchedInDepthAndInOrder) {
  std::filesystem::create_directory(PathOf("inner"));
  for (const char* name : {"z.golden", "inner/b.GOLDEN", "notes.txt"}) {
    ASSERT_TRUE(WriteFile(PathOf(name), "").ok());
  }
  EXPECT_THAT(FindGoldenFiles({{folder_}}).value(),
              testing::ElementsAre(PathOf("inner/b.GOLDEN"), PathOf("z.golden")));
}

bool Matches(std::string_view actual, std::string_view expected, double tolerance) {
  return !Difference(ParseTensor(actual).value(), ParseTensor(expected).value(), tolerance);
}

TEST(Difference, SpecialFloatsMatchOnlyThemselves) {
  EXPECT_TRUE(Matches("f32[3] [nan, inf, -0]", "f32[3] [nan, inf, -0]", 0));
  EXPECT_TRUE(Matches("f32[] 0", "f32[] -0", 1e-5));
  EXPECT_FALSE(Matches("f32[] 0", "f32[] -0", 0));
  EXPECT_FALSE(Matches("f32[] nan", "f32[] 1", 1e9));
  EXPECT_FALSE(Matches("f32[] 1", "f32[] nan", 1e9));
  EXPECT_FALSE(Matches("f32[] 1", "f32[] inf", 1e9));
}

TEST(Difference, ToleranceScalesWithFloatsAndCoversNothingElse) {
  EXPECT_TRUE(Matches("f32[] 1000001", "f32[] 1000000", 1e-5));
  EXPECT_FALSE(Matches("i64[] 9007199254740993", "i64[] 9007199254740992", 1));
  EXPECT_FALSE(Matches("f32[1] [1]", "f32[] 1", 1));
  EXPECT_FALSE(Matches("f64[] 1", "f32[] 1", 1));
}

TEST(Diff, HunksTurnTheOldLinesIntoTheNew) {
  std::mt19937 random(1);
  auto random_lines = [&] {
    std::vector<std::string> lines(random() % 10);
    for (std::string& line : lines) line = absl::StrCat(random() % 6);
    return lines;
  };
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<std::string> lines = random_lines();
    const std::vector<std::string> wanted = random_lines();
    for (const Hunk& hunk : Diff(lines, wanted)) {
      const auto start = lines.begin() + hunk.new_begin;
      const auto gap = lines.erase(start, start + (hunk.old_end - hunk.old_begin));
      lines.insert(gap, wanted.begin() + hunk.new_begin, wanted.begin() + hunk.new_end);
    }
    ASSERT_EQ(absl::StrJoin(lines, " "), absl::StrJoin(wanted, " "));
  }
}

TEST(Diff, ShowsOnlyLinesNearAChange) {
  const std::vector<std::string> before = {"a", "b", "c", "d", "e", "f", "g"};
  const std::vector<std::string> after = {"a", "b", "c", "x", "e", "f", "g"};
  EXPECT_EQ(FormatDiff(before, after), "  ...\n  b\n  c\n- d\n+ x\n  e\n  f\n");
}

}  // namespace
}  // namespace graphopt
