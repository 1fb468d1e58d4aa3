#include "tools/cli/profile.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/cli/table.h"

namespace graphopt {
namespace {

// A call, a branch or a loop comes before the steps of its body, and lasts until they end.
bool Encloses(const StepRecord& step, const StepRecord& next) {
  return next.start_nanos >= step.start_nanos &&
         next.start_nanos + next.duration_nanos < step.start_nanos + step.duration_nanos;
}

Json Rounded(double value) { return Json::Number(std::round(value * 1e4) / 1e4); }

}  // namespace

void Profile::Add(const Trace& trace) {
  ++runs_;
  for (size_t i = 0; i < trace.size(); ++i) {
    const StepRecord& step = trace[i];
    // What such a step adds to the time of its body is mostly the tracing of that.
    if (i + 1 < trace.size() && Encloses(step, trace[i + 1])) continue;
    Kind kind{step.op};
    for (const OpRecord& member : step.members) ++kind.members[member.op];
    Totals& totals = totals_[std::move(kind)];
    ++totals.steps;
    totals.nanos += static_cast<double>(step.duration_nanos);
    nanos_ += static_cast<double>(step.duration_nanos);
  }
}

std::vector<Profile::Row> Profile::Rows() const {
  std::vector<Row> rows;
  rows.reserve(totals_.size());
  for (const auto& [kind, totals] : totals_) {
    rows.push_back({&kind, totals.steps / runs_, totals.nanos / runs_ / 1e3,
                    nanos_ > 0 ? totals.nanos / nanos_ : 0});
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::micros);
  return rows;
}

void Profile::Print() const {
  auto append_member = [](std::string* text, const auto& member) {
    absl::StrAppend(text, member.second, " ", member.first);
  };
  std::vector<TableRow> table = {{"time", "share", "steps", "op"}};
  for (const Row& row : Rows()) {
    const std::string members = absl::StrJoin(row.kind->members, ", ", append_member);
    table.push_back({ReadableTime(row.micros), absl::StrFormat("%.1f%%", 100 * row.share),
                     absl::StrCat(row.steps),
                     absl::StrCat(row.kind->op, members.empty() ? "" : " of ", members)});
  }
  PrintTable(table, "rrrl");
}

Json Profile::ToJson() const {
  std::vector<Json> rows;
  rows.reserve(totals_.size());
  for (const Row& row : Rows()) {
    Json::Members members;
    for (const auto& [op, count] : row.kind->members) members.emplace_back(op, Json::Number(count));
    rows.push_back(Json::Object({{"op", Json::String(row.kind->op)},
                                 {"members", Json::Object(members)},
                                 {"steps", Rounded(row.steps)},
                                 {"time_us", Rounded(row.micros)},
                                 {"share", Rounded(row.share)}}));
  }
  return Json::Array(rows);
}

}  // namespace graphopt
