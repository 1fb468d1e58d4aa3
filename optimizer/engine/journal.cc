#include "optimizer/engine/journal.h"

namespace graphopt {

bool Journal::Enables(std::string_view pass, std::string_view rule) const {
  auto names_it = [&](const std::set<std::string>& names) {
    return names.contains(std::string(pass)) || names.contains(std::string(rule));
  };
  return !names_it(options_.disabled) && (options_.only.empty() || names_it(options_.only));
}

void Journal::Record(Event event) {
  if (event.fired ||
      refusals_.emplace(event.function, event.node, event.rule, event.reason).second) {
    report_.events.push_back(std::move(event));
  }
}

}  // namespace graphopt
