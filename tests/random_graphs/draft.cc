#include "tests/random_graphs/draft.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "graph/io/notation.h"

namespace graphopt::random_graphs {

void Scope::NoteWrite(const std::string& node) {
  writes = {node};
  reads.clear();
  has_effects = true;
}

std::string Draft::NewName(std::string_view op) {
  return absl::StrCat(absl::AsciiStrToLower(absl::StripPrefix(op, "_")), "_", ++last_number_);
}

std::string Draft::NameAt(int depth, const Term& term) {
  if (term.depth == depth) return term.name;
  Term outer = term;
  outer.name = NameAt(depth - 1, term);
  outer.depth = depth - 1;
  Scope& inner = scopes_[depth];
  const auto [entry, is_new] = inner.admitted.try_emplace(outer.name);
  if (is_new) entry->second = inner.admit(outer);
  return entry->second;
}

std::string Draft::Add(std::string_view op, const Terms& inputs, AttrMap attrs,
                       const std::vector<std::string>& controls) {
  std::vector<std::string> names;
  names.reserve(inputs.size() + controls.size() + 1);
  for (const Term& input : inputs) names.push_back(NameAt(depth(), input));
  const bool floats = std::ranges::all_of(
      names, [&](const std::string& name) { return scope().unguarded.contains(name); });
  for (const std::string& control : controls) names.push_back("^" + control);
  if (floats && !scope().pivot.empty()) names.push_back("^" + scope().pivot);
  return AddAt(depth(), op, std::move(names), std::move(attrs));
}

std::string Draft::AddAt(int depth, std::string_view op, std::vector<std::string> inputs,
                         AttrMap attrs) {
  std::vector<NodeSpec>& nodes = *scopes_[depth].nodes;
  nodes.push_back({.name = NewName(op),
                   .op = std::string(op),
                   .inputs = std::move(inputs),
                   .attrs = std::move(attrs)});
  return nodes.back().name;
}

Term Draft::Named(const std::string& node, int port, Term model) const {
  model.name = port == 0 ? node : absl::StrCat(node, ":", port);
  model.depth = depth();
  return model;
}

Scope Draft::Leave() {
  Scope inner = std::move(scopes_.back());
  scopes_.pop_back();
  return inner;
}

AttrMap ParseAttrs(std::string_view op, std::string_view text) {
  if (text.empty()) return {};
  return ParseNotation(absl::StrCat("node = ", op, "(", text, ")")).value().nodes[0].attrs;
}

}  // namespace graphopt::random_graphs
