#include "tools/golden/revision.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tools/golden/diff.h"
#include "tools/golden/labels.h"

namespace graphopt {
namespace {

// The line with `text` in place of its own, or nothing if neither text nor a comment is left.
std::string Replaced(const GoldenLine& line, std::string_view text) {
  if (!text.empty()) return absl::StrCat(text, line.comment, line.ending);
  const std::string_view comment = absl::StripLeadingAsciiWhitespace(line.comment);
  return comment.empty() ? "" : absl::StrCat(line.indent, comment, line.ending);
}

}  // namespace

std::vector<std::string> ContentOf(const GoldenSection& section) {
  std::vector<std::string> content;
  content.reserve(section.lines.size());
  for (const GoldenLine& line : section.lines) {
    const bool deeper = line.indent.size() > section.lines[0].indent.size();
    content.push_back(absl::StrCat(deeper ? kMemberIndent : "", line.text));
  }
  return content;
}

void Revision::Rewrite(const GoldenSection& section, std::span<const std::string> content) {
  const std::string_view indent = section.lines.empty() ? "" : section.lines[0].indent;
  for (const Hunk& hunk : Diff(ContentOf(section), content)) {
    int next = hunk.new_begin;
    for (int old = hunk.old_begin; old < hunk.old_end; ++old) {
      changes_[section.lines[old].number].text =
          next < hunk.new_end ? absl::StrCat(indent, content[next++]) : "";
    }
    const int last =
        hunk.old_end == 0 ? section.header_line : section.lines[hunk.old_end - 1].number;
    while (next < hunk.new_end) InsertAfter(last, absl::StrCat(indent, content[next++]));
  }
}

void Revision::InsertAfter(int line_number, std::string text) {
  changes_[line_number].lines_after.push_back(std::move(text));
}

std::string Revision::ApplyTo(std::span<const GoldenLine> lines) const {
  const std::string_view ending = lines.front().ending;
  const Change unchanged;
  std::string out;
  for (const GoldenLine& line : lines) {
    const auto found = changes_.find(line.number);
    const Change& change = found != changes_.end() ? found->second : unchanged;
    out += change.text ? Replaced(line, *change.text)
                       : absl::StrCat(line.indent, line.text, line.comment, line.ending);
    for (const std::string& added : change.lines_after) {
      absl::StrAppend(&out, out.ends_with('\n') ? "" : ending, added, ending);
    }
  }
  return out;
}

}  // namespace graphopt
