#ifndef TOOLS_GOLDEN_GOLDEN_FILE_H_
#define TOOLS_GOLDEN_GOLDEN_FILE_H_

// Reads the format that docs/golden-tests.md describes.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph_spec.h"
#include "tools/golden/traced_run.h"

namespace graphopt {

// A line of the file, in parts that add up to it.
struct GoldenLine {
  int number;  // From 1.
  std::string_view indent;
  std::string_view text;
  std::string_view comment;  // With the spaces before it.
  std::string_view ending;
};

struct GoldenSection {
  // The number of its last line that has text.
  int last_line() const { return lines.empty() ? header_line : lines.back().number; }

  int header_line;
  std::string_view name;
  std::string_view argument;
  std::vector<GoldenLine> lines;  // Those with text.
};

struct GoldenRun {
  GoldenSection settings;
  RunSpec spec;
  std::vector<std::pair<std::filesystem::path, Tensor>> feed_files;
  double tolerance = kDefaultTolerance;
  bool same_as_unoptimized = false;

  std::optional<GoldenSection> labels;
  std::optional<GoldenSection> values;
  std::optional<GoldenSection> error;
};

// Points into the text that it was parsed from.
struct GoldenFile {
  std::filesystem::path folder;
  std::vector<GoldenLine> lines;
  GraphSpec graph;
  std::vector<GoldenRun> runs;
};

// `text` has no byte order mark. This also reads the graph and the feeds that it names, from
// `folder`. Errors start with "line N" where one is to blame.
absl::StatusOr<GoldenFile> ParseGoldenFile(std::string_view text,
                                           const std::filesystem::path& folder);

// `TENSOR = VALUE`, a feed or an expected value.
struct Binding {
  static Binding Parse(std::string_view text);

  // The .npy file that holds the value, unless it is inline.
  std::optional<std::filesystem::path> File(const std::filesystem::path& folder) const;
  absl::StatusOr<Tensor> Read(const std::filesystem::path& folder) const;

  std::string_view tensor;
  std::string_view value;
};

}  // namespace graphopt

#endif  // TOOLS_GOLDEN_GOLDEN_FILE_H_
