#include "optimizer/engine/pass.h"

namespace graphopt {

bool PassContext::Enables(std::string_view rule) const {
  if (pass.is_asked_for != nullptr) return !options.disabled.contains(std::string(rule));
  return journal.Enables(pass.name, rule);
}

Event PassContext::EventAt(std::string_view rule, const Node& node) const {
  if (!options.explain) return {};
  return {.pass = std::string(pass.name),
          .rule = std::string(rule),
          .function = std::string(function),
          .node = node.name(),
          .op = node.op().name};
}

void PassContext::Log(std::string_view rule, Event event, std::span<Node* const> results) const {
  ++rules_fired[std::string(rule)];
  journal.CountRewrite();
  if (!options.explain) return;
  event.fired = true;
  for (const Node* result : results) {
    if (!result->removed()) event.results.push_back(result->name());
  }
  journal.Record(std::move(event));
}

void PassContext::Explain(std::string_view rule, const Node& node, std::string_view why_not) const {
  if (!options.explain) return;
  Event event = EventAt(rule, node);
  event.reason = why_not;
  journal.Record(std::move(event));
}

}  // namespace graphopt
