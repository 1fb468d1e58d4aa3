#include "tools/golden/golden_file.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/io/graph_file.h"
#include "graph/io/notation.h"
#include "graph/io/npy.h"
#include "graph/names.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSignature = "graphopt golden ";
constexpr std::string_view kVersion = "1";

constexpr std::array<std::string_view, 5> kSections = {"graph", "run", "labels", "values", "error"};
constexpr std::array<std::string_view, 8> kSettings = {
    "feed", "fetch", "target", "jit", "fast-math", "disable", "tolerance", "same-as-unoptimized"};
constexpr std::array<std::string_view, 3> kJitNames = {"off", "auto", "always"};

absl::Status AtLine(int number, const absl::Status& status) {
  return WithContext(status, absl::StrCat("line ", number));
}

size_t CommentStart(std::string_view line) {
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"') quoted = !quoted;
    if (quoted && line[i] == '\\') {
      ++i;
    } else if (!quoted && line[i] == '#' && (i == 0 || absl::ascii_isblank(line[i - 1]))) {
      return i;
    }
  }
  return line.size();
}

std::vector<GoldenLine> SplitLines(std::string_view text) {
  std::vector<GoldenLine> lines;
  while (!text.empty()) {
    const std::string_view whole = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(whole.size());
    const std::string_view line = absl::StripSuffix(absl::StripSuffix(whole, "\n"), "\r");
    const std::string_view rest = absl::StripLeadingAsciiWhitespace(line);
    const std::string_view words =
        absl::StripTrailingAsciiWhitespace(rest.substr(0, CommentStart(rest)));
    lines.push_back({.number = static_cast<int>(lines.size()) + 1,
                     .indent = line.substr(0, line.size() - rest.size()),
                     .text = words,
                     .comment = rest.substr(words.size()),
                     .ending = whole.substr(line.size())});
  }
  return lines;
}

std::pair<std::string_view, std::string_view> FirstWordAndRest(std::string_view text) {
  const size_t end = std::min(text.find_first_of(" \t"), text.size());
  return {text.substr(0, end), absl::StripAsciiWhitespace(text.substr(end))};
}

absl::Status CheckVersion(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return Invalid("the file is UTF-16; save it as UTF-8");
  }
  if (!absl::ConsumePrefix(&text, kSignature)) {
    return Invalid("a golden file starts with \"", kSignature, kVersion, "\"");
  }
  if (text == kVersion) return absl::OkStatus();
  if (absl::StrContains(text, '\r')) return Invalid("its lines end in CR; save it with LF or CRLF");
  return Invalid("the file has format version ", text, ", but this graphopt reads ", kVersion);
}

absl::StatusOr<GoldenSection> ParseHeader(const GoldenLine& line) {
  std::string_view inside = line.text;
  if (!absl::ConsumePrefix(&inside, "[") || !absl::ConsumeSuffix(&inside, "]")) {
    return Invalid("expected a section such as [graph] or [run]");
  }
  const auto [name, argument] = FirstWordAndRest(absl::StripAsciiWhitespace(inside));
  if (std::ranges::count(kSections, name) == 0) {
    // Escaped, so that a no-break space shows.
    return Invalid("there is no section \"", absl::CHexEscape(name), "\"",
                   DidYouMean(name, kSections));
  }
  return GoldenSection{.header_line = line.number, .name = name, .argument = argument};
}

absl::StatusOr<std::vector<GoldenSection>> SplitSections(const std::vector<GoldenLine>& lines) {
  const auto first =
      std::ranges::find_if(lines, [](const auto& line) { return !line.text.empty(); });
  if (first == lines.end()) return CheckVersion("");
  RETURN_IF_ERROR(AtLine(first->number, CheckVersion(first->text)));
  std::vector<GoldenSection> sections;
  for (const GoldenLine& line : std::span(first + 1, lines.end())) {
    if (line.text.empty()) continue;
    if (sections.empty() || line.text.starts_with('[')) {
      absl::StatusOr<GoldenSection> section = ParseHeader(line);
      RETURN_IF_ERROR(AtLine(line.number, section.status()));
      sections.push_back(*std::move(section));
    } else {
      sections.back().lines.push_back(line);
    }
  }
  return sections;
}

absl::StatusOr<GraphSpec> ReadGraph(const GoldenSection& section, const fs::path& folder) {
  if (section.argument.empty() == section.lines.empty()) {
    return AtLine(section.header_line, Invalid("[graph] needs either nodes or a path"));
  }
  if (!section.argument.empty()) {
    absl::StatusOr<GraphSpec> graph = ReadGraphFile(folder / section.argument);
    RETURN_IF_ERROR(AtLine(section.header_line, graph.status()));
    return graph;
  }
  std::string notation;
  int number = section.header_line;
  for (const GoldenLine& line : section.lines) {
    notation.append(line.number - std::exchange(number, line.number), '\n').append(line.text);
  }
  return ParseNotation(notation, section.header_line);
}

absl::Status AddFeed(std::string_view text, const fs::path& folder, GoldenRun& run) {
  const Binding feed = Binding::Parse(text);
  if (feed.tensor.empty() || feed.value.empty()) return Invalid("expected feed TENSOR = VALUE");
  ASSIGN_OR_RETURN(const Tensor value, feed.Read(folder));
  run.spec.feeds.push_back({std::string(feed.tensor), value});
  if (const auto file = feed.File(folder)) run.feed_files.emplace_back(*file, value);
  return absl::OkStatus();
}

template <typename Names>
absl::Status AddNames(std::string_view list, Names& names) {
  for (const std::string_view name :
       absl::StrSplit(list, absl::ByAnyChar(", \t"), absl::SkipEmpty())) {
    names.insert(names.end(), std::string(name));
  }
  return list.empty() ? Invalid("expected a name") : absl::OkStatus();
}

absl::Status SetJit(std::string_view name, Jit& jit) {
  if (std::ranges::count(kJitNames, name) == 0) {
    return Invalid("jit is off, auto or always, not \"", name, "\"", DidYouMean(name, kJitNames));
  }
  jit = name == "off" ? Jit::kOff : name == "auto" ? Jit::kAuto : Jit::kAlways;
  return absl::OkStatus();
}

absl::Status SetTolerance(std::string_view text, double& tolerance) {
  if (absl::SimpleAtod(text, &tolerance) && std::isfinite(tolerance) && tolerance >= 0) {
    return absl::OkStatus();
  }
  return Invalid("tolerance takes a number that is not negative, not \"", text, "\"");
}

absl::Status SwitchOn(std::string_view name, std::string_view rest, bool& setting) {
  setting = true;
  return rest.empty() ? absl::OkStatus() : Invalid(name, " takes no value");
}

absl::Status ApplySetting(std::string_view text, const fs::path& folder, GoldenRun& run) {
  const auto [name, rest] = FirstWordAndRest(text);
  if (name == "feed") return AddFeed(rest, folder, run);
  if (name == "fetch") return AddNames(rest, run.spec.fetches);
  if (name == "target") return AddNames(rest, run.spec.targets);
  if (name == "disable") return AddNames(rest, run.spec.disabled);
  if (name == "jit") return SetJit(rest, run.spec.jit);
  if (name == "tolerance") return SetTolerance(rest, run.tolerance);
  if (name == "fast-math") return SwitchOn(name, rest, run.spec.fast_math);
  if (name == "same-as-unoptimized") return SwitchOn(name, rest, run.same_as_unoptimized);
  return Invalid("a run has no setting \"", name, "\"", DidYouMean(name, kSettings));
}

absl::StatusOr<GoldenRun> ParseRun(const GoldenSection& section, const fs::path& folder) {
  GoldenRun run{.settings = section};
  for (const GoldenLine& line : section.lines) {
    RETURN_IF_ERROR(AtLine(line.number, ApplySetting(line.text, folder, run)));
  }
  if (run.spec.fetches.empty() && run.spec.targets.empty()) {
    return AtLine(section.header_line, Invalid("a run needs a fetch or a target"));
  }
  return run;
}

absl::Status AddExpectation(const GoldenSection& section, std::vector<GoldenRun>& runs) {
  if (section.name == "graph") return Invalid("a file has only one [graph]");
  if (runs.empty()) return Invalid("[", section.name, "] must follow a [run]");
  if (!section.argument.empty()) return Invalid("nothing may follow \"", section.name, "\"");
  GoldenRun& run = runs.back();
  std::optional<GoldenSection>& slot = section.name == "labels"   ? run.labels
                                       : section.name == "values" ? run.values
                                                                  : run.error;
  if (slot) return Invalid("this run already has [", section.name, "]");
  slot = section;
  if (run.error && (run.labels || run.values)) {
    return Invalid("a run with [error] cannot have [labels] or [values]");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GoldenFile> ParseGoldenFile(std::string_view text, const fs::path& folder) {
  GoldenFile file{.folder = folder, .lines = SplitLines(text)};
  ASSIGN_OR_RETURN(const std::vector<GoldenSection> sections, SplitSections(file.lines));
  if (sections.empty() || sections[0].name != "graph") {
    return Invalid("the first section must be [graph]");
  }
  ASSIGN_OR_RETURN(file.graph, ReadGraph(sections[0], folder));
  for (const GoldenSection& section : std::span(sections).subspan(1)) {
    if (section.name == "run") {
      ASSIGN_OR_RETURN(file.runs.emplace_back(), ParseRun(section, folder));
    } else {
      RETURN_IF_ERROR(AtLine(section.header_line, AddExpectation(section, file.runs)));
    }
  }
  if (file.runs.empty()) return Invalid("the file has no [run]");
  return file;
}

Binding Binding::Parse(std::string_view text) {
  const std::pair<std::string_view, std::string_view> sides =
      absl::StrSplit(text, absl::MaxSplits('=', 1));
  return {absl::StripAsciiWhitespace(sides.first), absl::StripAsciiWhitespace(sides.second)};
}

std::optional<fs::path> Binding::File(const fs::path& folder) const {
  if (!absl::EndsWithIgnoreCase(value, ".npy")) return std::nullopt;
  return folder / value;
}

absl::StatusOr<Tensor> Binding::Read(const fs::path& folder) const {
  if (const auto file = File(folder)) return ReadNpy(*file);
  absl::StatusOr<Tensor> parsed = ParseTensor(value);
  RETURN_IF_ERROR(WithContext(parsed.status(), "the value is no tensor and no .npy file"));
  return parsed;
}

}  // namespace graphopt
