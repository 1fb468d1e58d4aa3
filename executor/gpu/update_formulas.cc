// Updates of whole variables. Each becomes one loop, which writes new values beside the old.

#include <array>
#include <string_view>

#include "absl/strings/match.h"
#include "executor/gpu/formulas.h"
#include "kernels/state/update_rules.h"

namespace graphopt {
namespace {

bool IsLike(const Term& a, const Term& b) { return a.dtype() == b.dtype() && a.dims() == b.dims(); }

template <typename Rule>
Terms ApplyRule(Formula& f) {
  const update_rules::Roles roles(f.node().op());
  const Term gradient = f.input(roles.gradient);
  if (!IsFloating(gradient.dtype())) return {};
  update_rules::Settings<Term> settings = {.use_nesterov = f.attrs().Bool("use_nesterov"),
                                           .update_slots = f.attrs().Bool("update_slots")};
  for (size_t i = 0; i < roles.scalars.size(); ++i) {
    const Term scalar = f.input(roles.scalars[i]);
    if (scalar.rank() != 0) return {};
    // Arithmetic on scalars alone would be a launch of its own.
    settings.scalars[i] = scalar.Broadcast(gradient.dims()).Widened();
  }
  std::array<Term, Rule::kVariables> variables;
  for (int i = 0; i < Rule::kVariables; ++i) {
    if (!IsLike(f.input(i), gradient)) return {};
    variables[i] = f.input(i).Widened();
  }
  std::apply([&](auto&... each) { Rule::Step(settings)(gradient.Widened(), each...); }, variables);
  return {variables.begin(), variables.end()};
}

Terms Accumulate(Formula& f, std::string_view op) {
  return IsLike(f.input(0), f.input(1)) ? Terms{Map(op, {f.input(0), f.input(1)})} : Terms();
}

}  // namespace

void AddUpdateFormulas(FormulaTable& table) {
  table.updates["AssignAdd"] = [](Formula& f) { return Accumulate(f, "AddV2"); };
  table.updates["AssignSub"] = [](Formula& f) { return Accumulate(f, "Sub"); };
  update_rules::ForEachRule([&]<typename Rule>(std::initializer_list<const char*> ops) {
    for (const char* op : ops) {
      if (!absl::StrContains(op, "Sparse")) table.updates[op] = ApplyRule<Rule>;
    }
  });
}

}  // namespace graphopt
