// Variables and assertions. Control edges leave their effects only one order.

#include <string>

#include "tests/random_graphs/bodies.h"
#include "tests/random_graphs/builder.h"

namespace graphopt::random_graphs {
namespace {

// Dropping an update by zeros is allowed to keep a -0, so no variable ever holds one.
Term WithoutNegativeZero(Builder& b, const Term& term) {
  return Plain(b, "AddV2", {term, PlainConstant(b, Filled(term.dtype, {}, 0))});
}

Term NewVariable(Builder& b, bool by_reference) {
  Draft& draft = b.draft();
  const DType dtype = b.OneOf({DType::kFloat, DType::kFloat, DType::kInt32});
  const Tensor value = RandomTensor(b, dtype, RandomDims(b, b.Between(0, 2)), Flavor::kWhole);
  const Shape shape = by_reference || b.Percent(80) ? Shape::Of(value.dims()) : Shape();
  const std::string variable =
      draft.AddAt(0, by_reference ? "VariableV2" : "VarHandleOp", {},
                  {{"dtype", dtype}, {"shape", shape}, {"shared_name", draft.NewName("variable")}});
  const std::string initial = draft.AddAt(0, "Const", {}, {{"dtype", dtype}, {"value", value}});
  draft.test.initializers.push_back(
      draft.AddAt(0, by_reference ? "Assign" : "AssignVariableOp", {variable, initial}));
  const std::string read = by_reference
                               ? draft.AddAt(0, "Identity", {variable})
                               : draft.AddAt(0, "ReadVariableOp", {variable}, {{"dtype", dtype}});
  draft.test.final_reads.push_back(read);
  return draft.variables.emplace_back(
      Term{variable, by_reference ? dtype : DType::kResource, value});
}

// A reference cannot enter a function, and needs other ops to enter a branch.
Term AnyVariable(Builder& b) {
  const bool admits_references = b.draft().depth() == 0;
  if (const Terms& known = b.draft().variables; !known.empty() && b.Percent(85)) {
    Term variable = b.Among(known);
    if (admits_references || variable.dtype == DType::kResource) return variable;
  }
  return NewVariable(b, admits_references && b.Percent(35));
}

Term ValueIn(const Term& variable) {
  return {.dtype = variable.example.dtype(),
          .example = variable.example,
          .certainty = Certainty::kDType};
}

void Read(Builder& b, const Term& variable) {
  Draft& draft = b.draft();
  Scope& scope = draft.scope();
  // An Identity of a reference need not copy it.
  const std::string read =
      variable.dtype == DType::kResource
          ? draft.Add("ReadVariableOp", {variable}, {{"dtype", variable.example.dtype()}},
                      scope.writes)
          : draft.Add(b.OneOf({"Neg", "Square"}), {variable}, {}, scope.writes);
  scope.reads.push_back(read);
  scope.has_effects = true;
  b.Offer(draft.Named(read, 0, ValueIn(variable)));
}

void Write(Builder& b, const Term& variable) {
  const Term held = ValueIn(variable);
  const std::optional<Term> earlier = b.Earlier([&](const Term& term) {
    return term.dtype == held.dtype && term.dims() == held.dims() &&
           term.fidelity == Fidelity::kBits;
  });
  Term value = earlier && b.Coin() ? *earlier
               : b.Coin()          ? PlainConstant(b, Filled(held.dtype, held.dims(), 0))
                                   : b.Input(held.dtype, held.dims());
  const std::string_view op = b.OneOf({"Assign", "AssignAdd", "AssignAdd", "AssignSub"});
  if (op == "Assign") value = WithoutNegativeZero(b, value);
  Scope& scope = b.draft().scope();
  scope.NoteWrite(
      b.draft().Add(absl::StrCat(op, variable.dtype == DType::kResource ? "VariableOp" : ""),
                    {variable, value}, {}, scope.Effects()));
}

MOTIF(Variable, 9) {
  const Term variable = AnyVariable(b);
  for (int i = b.Between(1, 3); i > 0; --i) (b.Coin() ? Read : Write)(b, variable);
}

MOTIF(Assertion, 1) {
  const Tensor holds = Tensor::Scalar(b.draft().test.fast_math || b.Percent(75));
  const Term condition = b.Coin() ? PlainConstant(b, holds) : b.Input(holds);
  Scope& scope = b.draft().scope();
  scope.NoteWrite(b.draft().Add("Assert", {condition, ExactTerm(b)}, {}, scope.Effects()));
}

}  // namespace
}  // namespace graphopt::random_graphs
