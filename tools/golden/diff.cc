#include "tools/golden/diff.h"

#include <algorithm>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace graphopt {
namespace {

constexpr int kContextLines = 2;
constexpr size_t kLongestLineShown = 200;

struct Match {
  int old_index;
  int new_index;
};

// Pairs the nth occurrence of each line on one side with its nth on the other.
std::vector<Match> EqualLines(std::span<const std::string> old_lines,
                              std::span<const std::string> new_lines) {
  absl::flat_hash_map<std::string_view, std::vector<int>> unmatched;  // The first is at the back.
  for (int i = static_cast<int>(new_lines.size()) - 1; i >= 0; --i) {
    unmatched[new_lines[i]].push_back(i);
  }
  std::vector<Match> matches;
  for (int i = 0; i < old_lines.size(); ++i) {
    std::vector<int>& places = unmatched[old_lines[i]];
    if (places.empty()) continue;
    matches.push_back({i, places.back()});
    places.pop_back();
  }
  return matches;
}

// The longest subsequence whose new indices increase, by patience sorting.
std::vector<Match> LongestInOrder(const std::vector<Match>& matches) {
  std::vector<int> ends;  // For each length, the match that ends such a subsequence earliest.
  std::vector<int> previous(matches.size());
  for (int i = 0; i < matches.size(); ++i) {
    const auto end = std::ranges::lower_bound(ends, matches[i].new_index, {},
                                              [&](int match) { return matches[match].new_index; });
    previous[i] = end == ends.begin() ? -1 : *(end - 1);
    if (end == ends.end()) {
      ends.push_back(i);
    } else {
      *end = i;
    }
  }
  std::vector<Match> longest;
  for (int i = ends.empty() ? -1 : ends.back(); i >= 0; i = previous[i]) {
    longest.push_back(matches[i]);
  }
  std::ranges::reverse(longest);
  return longest;
}

void AppendLines(std::string& out, std::string_view mark, std::span<const std::string> lines,
                 int begin, int end) {
  for (const std::string_view line : lines.subspan(begin, end - begin)) {
    absl::StrAppend(&out, mark, line.substr(0, kLongestLineShown),
                    line.size() > kLongestLineShown ? "...\n" : "\n");
  }
}

}  // namespace

std::vector<Hunk> Diff(std::span<const std::string> old_lines,
                       std::span<const std::string> new_lines) {
  std::vector<Match> kept = LongestInOrder(EqualLines(old_lines, new_lines));
  kept.push_back({static_cast<int>(old_lines.size()), static_cast<int>(new_lines.size())});
  std::vector<Hunk> hunks;
  Match next = {0, 0};
  for (const Match& match : kept) {
    if (match.old_index > next.old_index || match.new_index > next.new_index) {
      hunks.push_back({next.old_index, match.old_index, next.new_index, match.new_index});
    }
    next = {match.old_index + 1, match.new_index + 1};
  }
  return hunks;
}

std::string FormatDiff(std::span<const std::string> old_lines,
                       std::span<const std::string> new_lines) {
  const std::vector<Hunk> hunks = Diff(old_lines, new_lines);
  std::string out;
  int shown = 0;  // The old lines before this one are dealt with.
  for (size_t i = 0; i < hunks.size(); ++i) {
    const Hunk& hunk = hunks[i];
    const int context_begin = std::max(shown, hunk.old_begin - kContextLines);
    if (context_begin > shown) out += "  ...\n";
    AppendLines(out, "  ", old_lines, context_begin, hunk.old_begin);
    AppendLines(out, "- ", old_lines, hunk.old_begin, hunk.old_end);
    AppendLines(out, "+ ", new_lines, hunk.new_begin, hunk.new_end);
    const int limit = i + 1 < hunks.size() ? hunks[i + 1].old_begin : old_lines.size();
    shown = std::min(limit, hunk.old_end + kContextLines);
    AppendLines(out, "  ", old_lines, hunk.old_end, shown);
  }
  return out;
}

}  // namespace graphopt
