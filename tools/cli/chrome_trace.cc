#include "tools/cli/chrome_trace.h"

#include "tools/json/json.h"

namespace graphopt {
namespace {

Json Micros(int64_t nanos) { return Json::Number(static_cast<double>(nanos) / 1e3); }

Json EventOf(const StepRecord& step, int64_t origin_nanos) {
  Json::Members details = {{"name", Json::String(step.node)}, {"label", Json::String(step.label)}};
  auto label_of = [](const OpRecord& member) { return Json::String(member.label); };
  if (!step.members.empty()) details.emplace_back("members", Json::ArrayOf(step.members, label_of));
  return Json::Object({{"name", Json::String(step.op)},
                       {"ph", Json::String("X")},
                       {"pid", Json::Number(0)},
                       {"tid", Json::Number(0)},
                       {"ts", Micros(step.start_nanos - origin_nanos)},
                       {"dur", Micros(step.duration_nanos)},
                       {"args", Json::Object(details)}});
}

}  // namespace

std::string ChromeTrace(const Trace& trace) {
  auto event_of = [&](const StepRecord& step) { return EventOf(step, trace.front().start_nanos); };
  return Json::Object({{"traceEvents", Json::ArrayOf(trace, event_of)}}).text() + "\n";
}

}  // namespace graphopt
