#include "tools/cli/explain.h"

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/names.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// No name from a model may start a line or steer the terminal.
std::string Quoted(std::string_view name) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(name), "\"");
}

std::string Listed(std::span<const std::string> names) {
  constexpr size_t kMostShown = 6;
  const std::string shown =
      absl::StrJoin(names.first(std::min(names.size(), kMostShown)), ", ",
                    [](std::string* text, std::string_view name) { *text += Quoted(name); });
  return names.size() <= kMostShown
             ? shown
             : absl::StrCat(shown, " and ", names.size() - kMostShown, " more");
}

std::string Described(std::string_view name, std::string_view op) {
  return DescribeNode(absl::Utf8SafeCEscape(name), absl::Utf8SafeCEscape(op));
}

bool IsOfClustering(const Event& event) { return event.pass == "clustering"; }

void AddCallees(std::string_view op, const AttrMap& attrs, std::vector<std::string>& callees) {
  callees.emplace_back(op);
  for (const auto& [name, value] : attrs.entries()) {
    if (const auto* function = value.As<FunctionRef>()) callees.push_back(function->name);
    if (const auto* list = value.As<AttrList>()) {
      for (const FunctionRef& function : list->functions) callees.push_back(function.name);
    }
  }
}

// The functions that `node` runs, and those that they do.
std::set<std::string> FunctionsUnder(const Node& node, const FunctionLibrary& library) {
  std::set<std::string> found;
  std::vector<std::string> pending;
  AddCallees(node.op().name, node.attrs(), pending);
  while (!pending.empty()) {
    const auto function = library.functions.find(pending.back());
    pending.pop_back();
    if (function == library.functions.end() || !found.insert(function->first).second) continue;
    for (const NodeSpec& inner : function->second->nodes)
      AddCallees(inner.op, inner.attrs, pending);
  }
  return found;
}

// Follows one node through the events.
class History {
 public:
  History(const Optimization& optimization, std::string_view name)
      : before_(optimization.before),
        after_(optimization.after),
        events_(optimization.report.events),
        name_(name),
        concerns_(events_.size()) {}

  absl::StatusOr<std::string> Tell() && {
    RETURN_IF_ERROR(FindStart());
    for (size_t i = 0; i < events_.size(); ++i) {
      if (Follow(events_[i])) concerns_[i] = true;
    }
    std::string text = heading_ + ":\n";
    for (size_t i = 0; i < events_.size(); ++i) {
      if (concerns_[i]) absl::StrAppend(&text, "  ", DescribeEvent(events_[i]), "\n");
    }
    if (std::ranges::count(concerns_, true) == 0) text += "  no rule matched it\n";
    return text + Ending();
  }

 private:
  // A function of the original graph, or "" for the graph itself, and a node in it.
  using Place = std::pair<std::string, std::string>;

  absl::Status FindStart() {
    if (const Node* node = before_.Find(name_)) {
      heading_ = Described(name_, node->op().name);
      followed_.emplace("", name_);
      functions_ = FunctionsUnder(*node, before_.header().library);
      return absl::OkStatus();
    }
    for (const auto& [name, function] : before_.header().library.functions) {
      const auto node = std::ranges::find(function->nodes, name_, &NodeSpec::name);
      if (node == function->nodes.end()) continue;
      if (heading_.empty()) heading_ = Described(name_, node->op);
      absl::StrAppend(&heading_, followed_.empty() ? " in function " : " and ", Quoted(name));
      followed_.emplace(name, name_);
      starts_in_body_ = true;
    }
    if (starts_in_body_) return absl::OkStatus();
    const auto event = std::ranges::find(events_, name_, &Event::node);
    const Node* const made = after_.Find(name_);
    if (made == nullptr && event == events_.end())
      return WithContext(before_.NodeNamed(name_).status(), "--explain");
    heading_ = Described(name_, made != nullptr ? made->op().name : event->op) +
               ", which the optimizer made";
    followed_.emplace(made != nullptr ? "" : Origin(event->function), name_);
    TraceBack();
    return absl::OkStatus();
  }

  // Marks the rewrites that led to a node that the original lacks.
  void TraceBack() {
    std::set<Place> ancestors = followed_;
    for (size_t i = events_.size(); i-- > 0;) {
      const Event& event = events_[i];
      if (!event.fired || IsOfClustering(event)) continue;
      const std::string function = Origin(event.function);
      auto is_spliced_here = [&](const Place& place) {
        return event.pass == "inline" && place.first == function &&
               IsSplicedUnder(event.node, place);
      };
      if (HasAny(ancestors, function, event.results) ||
          std::ranges::any_of(ancestors, is_spliced_here)) {
        concerns_[i] = true;
        ancestors.emplace(function, event.node);
      }
    }
  }

  // A rewritten function is named after its original.
  std::string Origin(const std::string& function) const {
    if (before_.header().library.functions.contains(function)) return function;
    return function.substr(0, function.rfind("_optimized"));
  }

  static bool HasAny(const std::set<Place>& places, const std::string& function,
                     const std::vector<std::string>& nodes) {
    return std::ranges::any_of(
        nodes, [&](const std::string& node) { return places.contains({function, node}); });
  }

  // The nodes of an inlined body are named `call/node`, but so may others be.
  bool IsSplicedUnder(const std::string& call, const Place& place) const {
    return place.second.starts_with(call + "/") &&
           (!place.first.empty() || before_.Find(place.second) == nullptr);
  }

  bool IsInInlinedBody(const Place& place) const {
    return std::ranges::any_of(inlined_, [&](const Place& call) {
      return call.first == place.first && IsSplicedUnder(call.second, place);
    });
  }

  // Returns whether the event concerns the node.
  bool Follow(const Event& event) {
    const Place place = {Origin(event.function), event.node};
    const bool is_followed = followed_.contains(place);
    if (IsOfClustering(event)) {
      return is_followed || HasAny(followed_, place.first, event.results) || IsInInlinedBody(place);
    }
    if (event.fired && event.pass == "inline") {
      if (is_followed) inlined_.insert(place);
      const Place copy = {place.first, absl::StrCat(event.node, "/", name_)};
      if (starts_in_body_ && IsSplicedUnder(event.node, copy)) followed_.insert(copy);
    }
    if (!is_followed && !HasAny(followed_, place.first, event.absorbed)) {
      return functions_.contains(place.first) || IsInInlinedBody(place);
    }
    for (const std::string& result : event.results) followed_.emplace(place.first, result);
    return true;
  }

  // What stands for it in the optimized graph.
  std::string Ending() const {
    std::string text;
    for (const auto& [function, name] : followed_) {
      const Node* const node = function.empty() ? after_.Find(name) : nullptr;
      if (node == nullptr) continue;
      const std::string& cluster = node->attrs().String(kClusterAttr);
      absl::StrAppend(&text, "  the result has ", Described(name, node->op().name),
                      cluster.empty() ? "" : " in ", cluster, "\n");
    }
    if (!text.empty() || starts_in_body_ || !followed_.begin()->first.empty()) return text;
    return inlined_.empty()
               ? "  it is gone, as nothing in the result needs it\n"
               : absl::StrCat("  what is left of its body is under ", Quoted(name_ + "/"), "\n");
  }

  const Graph& before_;
  const Graph& after_;
  const std::vector<Event>& events_;
  std::string name_;
  std::vector<bool> concerns_;  // By event.
  std::string heading_;
  bool starts_in_body_ = false;
  std::set<Place> followed_;         // The node, and all that has stood for it.
  std::set<Place> inlined_;          // Those of them that gave way to their bodies.
  std::set<std::string> functions_;  // That it runs.
};

}  // namespace

std::string DescribeEvent(const Event& event) {
  std::string node = Described(event.node, event.op);
  if (!event.function.empty()) absl::StrAppend(&node, " in function ", Quoted(event.function));
  if (IsOfClustering(event)) {
    return event.fired ? "a cluster was formed of " + Listed(event.results)
                       : absl::StrCat(node, " stayed out of a cluster: ", event.reason);
  }
  std::string text = absl::StrCat("rule ", event.rule, " (", event.pass, ") ");
  if (!event.fired) return absl::StrCat(text, "declined ", node, ": ", event.reason);
  absl::StrAppend(&text, "rewrote ", node);
  const std::set<std::string> absorbed(event.absorbed.begin(), event.absorbed.end());
  if (!absorbed.empty())
    absl::StrAppend(&text, " with ", Listed(std::vector(absorbed.begin(), absorbed.end())));
  const bool stays = event.results.empty() || event.results == std::vector{event.node};
  if (!stays) absl::StrAppend(&text, " into ", Listed(event.results));
  return text;
}

std::string ExplainAll(const OptimizerReport& report) {
  std::string text;
  for (const Event& event : report.events) absl::StrAppend(&text, DescribeEvent(event), "\n");
  return text.empty() ? "No rule matched any node.\n" : text;
}

absl::StatusOr<std::string> ExplainNode(const Optimization& optimization, std::string_view name) {
  return History(optimization, TensorName::Parse(name).node).Tell();
}

}  // namespace graphopt
