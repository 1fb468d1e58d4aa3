#include "graph/names.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace graphopt {
namespace {

// The number of letters to insert, delete, replace or swap, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b) {
  auto same = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i]) == absl::ascii_tolower(b[j]);
  };
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, previous[j + 1] + 1, previous[j] + (same(i, j) ? 0 : 1)});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) {
        row[j + 1] = std::min(row[j + 1], older[j - 1] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

TensorName TensorName::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {text};
  const std::string_view digits = text.substr(colon + 1);
  int port = 0;
  if (!std::ranges::all_of(digits, absl::ascii_isdigit) || !absl::SimpleAtoi(digits, &port)) {
    return {text};
  }
  return {text.substr(0, colon), port};
}

std::string TensorName::ToString() const {
  return port == 0 ? std::string(node) : absl::StrCat(node, ":", port);
}

std::string DidYouMean(std::string_view name, std::span<const std::string_view> candidates) {
  constexpr size_t kLongestName = 300;  // The search is quadratic in it.
  if (name.size() > kLongestName) return "";
  const size_t too_far = ((name.size() + 2) / 3) + 1;
  const std::string scoped = absl::StrCat("/", name);
  size_t least = too_far;
  std::string_view nearest;
  for (const std::string_view candidate : candidates) {
    const size_t gap =
        std::max(name.size(), candidate.size()) - std::min(name.size(), candidate.size());
    size_t distance = gap < least ? EditDistance(name, candidate) : too_far;
    if (candidate.ends_with(scoped)) distance = std::min<size_t>(distance, 1);
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return least == too_far ? "" : absl::StrCat("; did you mean \"", nearest, "\"?");
}

std::string DescribeNode(std::string_view name, std::string_view op) {
  return absl::StrCat("node \"", name, "\" (", op, ")");
}

}  // namespace graphopt
