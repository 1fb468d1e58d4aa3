#include "tools/golden/check.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "graph/io/file.h"
#include "graph/io/notation.h"
#include "graph/io/npy.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "tools/golden/compare.h"
#include "tools/golden/diff.h"
#include "tools/golden/golden_file.h"
#include "tools/golden/labels.h"
#include "tools/golden/revision.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

// One name for each file, however a path reaches it.
fs::path Canonical(const fs::path& path) {
  std::error_code error;
  fs::path canonical = fs::weakly_canonical(fs::current_path(error) / path, error);
  return error ? path : canonical;
}

bool MatchesError(const GoldenSection& expected, const absl::Status& status) {
  if (expected.lines.empty()) return false;
  const std::pair<std::string_view, std::string_view> first =
      absl::StrSplit(expected.lines[0].text, absl::MaxSplits(':', 1));
  auto in_message = [&](std::string_view text) {
    return absl::StrContains(status.message(), absl::StripAsciiWhitespace(text));
  };
  return first.first == absl::StatusCodeToString(status.code()) && in_message(first.second) &&
         std::ranges::all_of(std::span(expected.lines).subspan(1), in_message, &GoldenLine::text);
}

std::vector<std::string> ErrorLines(const absl::Status& status) {
  const std::string error = DescribeError(status);
  std::vector<std::string> lines;
  for (const std::string_view line : absl::StrSplit(error, '\n', absl::SkipWhitespace())) {
    lines.push_back(
        absl::StrCat(lines.empty() ? "" : kMemberIndent, absl::StripAsciiWhitespace(line)));
  }
  return lines;
}

// Does a file's runs, and gathers both what differs and the changes that would mend it.
class Checker {
 public:
  Checker(const std::string& path, const GoldenFile& file) : path_(path), file_(file) {
    for (const GoldenRun& run : file.runs) {
      for (const auto& [feed, value] : run.feed_files) settled_.emplace(Canonical(feed), value);
    }
    for (const GoldenRun& run : file.runs) CheckRun(run);
  }

  const GoldenResult& result() const { return result_; }

  absl::Status Update(std::string_view byte_order_mark) const {
    const std::string text = revision_.ApplyTo(file_.lines);
    RETURN_IF_ERROR(WithContext(ParseGoldenFile(text, file_.folder).status(),
                                "the updated file would not be valid"));
    for (const fs::path& npy : outdated_) RETURN_IF_ERROR(WriteNpy(settled_.at(npy), npy));
    return WriteFile(path_, absl::StrCat(byte_order_mark, text));
  }

 private:
  void Report(Verdict verdict, int line, std::string_view message) {
    result_.verdict = std::max(result_.verdict, verdict);
    const std::string_view title = run_->settings.argument;
    absl::StrAppend(&result_.report, path_, ":", line, ": ", title, title.empty() ? "" : ": ",
                    message, "\n");
  }

  void CheckRun(const GoldenRun& run) {
    run_ = &run;
    const TracedRun actual = RunTraced(file_.graph, run.spec);
    const int line = run.settings.header_line;
    if (actual.status.ok() == run.error.has_value()) {
      Report(Verdict::kBroken, line,
             run.error ? "the run succeeds, but has an [error]"
                       : absl::StrCat("the run fails with ", DescribeError(actual.status)));
      return;
    }
    if (run.error && !MatchesError(*run.error, actual.status)) {
      Expect(*run.error, ErrorLines(actual.status));
    }
    if (run.labels) Expect(*run.labels, LabelLines(actual.trace));
    if (run.values) Expect(*run.values, ValueLines(*run.values, actual));
    if (!run.error && !run.labels && !run.values) {
      Report(Verdict::kOutdated, line, "the run has no expectations");
      AddSection("[labels]", LabelLines(actual.trace));
      if (!actual.values.empty()) AddSection("[values]", ValueLines({}, actual));
    }
    if (!run.same_as_unoptimized) return;
    if (const auto difference = DifferenceFromUnoptimized(actual, run.tolerance)) {
      Report(Verdict::kBroken, line, *difference);
    }
  }

  void Expect(const GoldenSection& section, const std::vector<std::string>& actual) {
    const std::vector<std::string> expected = ContentOf(section);
    if (expected == actual) return;
    Report(Verdict::kOutdated, section.header_line,
           absl::StrCat("[", section.name, "] differs (- expected, + actual)"));
    result_.report += FormatDiff(expected, actual);
    revision_.Rewrite(section, actual);
  }

  void AddSection(const std::string& header, std::vector<std::string> lines) {
    lines.insert(lines.begin(), header);
    result_.report += FormatDiff({}, lines);
    const int last = run_->settings.last_line();
    revision_.InsertAfter(last, "");
    for (std::string& line : lines) revision_.InsertAfter(last, std::move(line));
  }

  // What `section` should hold: its own lines where they pass, in its order, then what it lacks.
  std::vector<std::string> ValueLines(const GoldenSection& section, const TracedRun& actual) {
    auto key = [](std::string_view tensor) { return TensorName::Parse(tensor).ToString(); };
    std::map<std::string, Tensor> unlisted;
    for (size_t i = 0; i < actual.values.size(); ++i) {
      unlisted.emplace(key(actual.spec.fetches[i]), actual.values[i]);
    }
    const std::vector<std::string> written = ContentOf(section);
    std::vector<std::string> lines;
    for (size_t i = 0; i < written.size(); ++i) {
      const Binding expected = Binding::Parse(section.lines[i].text);
      const auto value = unlisted.extract(key(expected.tensor));
      if (value.empty()) continue;
      const bool passes = CheckValue(expected, value.mapped(), section.lines[i].number);
      lines.push_back(passes || expected.File(file_.folder)
                          ? written[i]
                          : absl::StrCat(expected.tensor, " = ", FormatTensor(value.mapped())));
    }
    for (const std::string& fetch : actual.spec.fetches) {
      const auto value = unlisted.extract(key(fetch));
      if (!value.empty()) lines.push_back(absl::StrCat(fetch, " = ", FormatTensor(value.mapped())));
    }
    return lines;
  }

  bool CheckValue(const Binding& binding, const Tensor& actual, int line) {
    const std::optional<fs::path> file = binding.File(file_.folder);
    const fs::path npy = file ? Canonical(*file) : fs::path();
    const bool settled = settled_.contains(npy);
    const absl::StatusOr<Tensor> expected = settled ? settled_.at(npy) : binding.Read(file_.folder);
    const std::optional<std::string> difference =
        expected.ok() ? Difference(actual, *expected, run_->tolerance)
                      : std::string(expected.status().message());
    if (file && !settled) {
      settled_.emplace(npy, difference ? actual : *expected);
      if (difference) outdated_.insert(npy);
    }
    if (!difference) return true;
    Report(settled ? Verdict::kBroken : Verdict::kOutdated, line,
           absl::StrCat(binding.tensor, ": ", *difference,
                        settled ? "; a feed or another value needs that file as it is" : ""));
    return false;
  }

  const std::string& path_;
  const GoldenFile& file_;
  const GoldenRun* run_ = nullptr;
  GoldenResult result_ = {Verdict::kPassed};
  Revision revision_;
  std::map<fs::path, Tensor> settled_;  // What each .npy file met so far must hold.
  std::set<fs::path> outdated_;         // Those of them that hold something else.
};

GoldenResult Process(const std::string& path, bool update) {
  auto broken = [](const absl::Status& status) {
    return GoldenResult{Verdict::kBroken, absl::StrCat(status.message(), "\n")};
  };
  const absl::StatusOr<std::string> bytes = ReadFile(path);
  if (!bytes.ok()) return broken(bytes.status());
  const std::string_view text = WithoutByteOrderMark(*bytes);
  const absl::StatusOr<GoldenFile> file = ParseGoldenFile(text, fs::path(path).parent_path());
  if (!file.ok()) return broken(WithContext(file.status(), path));

  const Checker checker(path, *file);
  if (!update || checker.result().verdict != Verdict::kOutdated) return checker.result();
  const absl::Status status = checker.Update(bytes->substr(0, bytes->size() - text.size()));
  if (!status.ok()) return broken(status);
  return {Verdict::kUpdated, checker.result().report};
}

absl::StatusOr<std::set<std::string>> GoldenFilesAt(const std::string& path) {
  std::error_code error;
  std::set<std::string> files;
  if (fs::is_directory(path, error)) {
    for (fs::recursive_directory_iterator entry(path, error), end; entry != end && !error;
         entry.increment(error)) {
      std::error_code unreadable;  // Checking the file reports it.
      if (absl::EndsWithIgnoreCase(entry->path().native(), ".golden") &&
          !entry->is_directory(unreadable)) {
        files.insert(entry->path());
      }
    }
  } else {
    files.insert(path);
  }
  if (error) return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot read ", path));
  if (files.empty()) return absl::NotFoundError(absl::StrCat("no .golden file is under ", path));
  return files;
}

}  // namespace

GoldenResult CheckGoldenFile(const std::string& path) { return Process(path, /*update=*/false); }

GoldenResult UpdateGoldenFile(const std::string& path) { return Process(path, /*update=*/true); }

absl::StatusOr<std::vector<std::string>> FindGoldenFiles(std::span<const std::string> paths) {
  std::vector<std::string> all;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const std::set<std::string> files, GoldenFilesAt(path));
    all.insert(all.end(), files.begin(), files.end());
  }
  return all;
}

}  // namespace graphopt
