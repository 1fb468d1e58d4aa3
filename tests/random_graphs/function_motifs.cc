// Calls, and the branches and loops of TensorFlow 2.

#include <string>

#include "tests/random_graphs/bodies.h"
#include "tests/random_graphs/builder.h"

namespace graphopt::random_graphs {
namespace {

// The functions of one node. They all take whatever any of them reads from outside.
class Callees {
 public:
  explicit Callees(Builder& b) : b_(b), draft_(b.draft()), prefix_(draft_.NewName("argument")) {}

  // Returns the index of a further argument.
  int Pass(const Term& term) {
    arguments_.push_back(term);
    return static_cast<int>(arguments_.size()) - 1;
  }
  // An argument, as the function that is being added sees it.
  Term Argument(int index) const { return draft_.Named(ArgumentName(index), 0, arguments_[index]); }
  int size() const { return static_cast<int>(arguments_.size()); }
  bool has_effects() const { return has_effects_; }

  // `build` adds the nodes and returns the results.
  FunctionRef Add(absl::FunctionRef<Terms()> build) {
    Function& function = functions_.emplace_back(Function{.name = draft_.NewName("function")});
    draft_.Enter(
        {.nodes = &function.nodes, .admit = [this](const Term& term) { return Capture(term); }});
    int index = 0;
    for (const Term& result : build()) draft_.Add("_Retval", {result}, {{"index", index++}});
    const Scope scope = draft_.Leave();
    function.control_results = scope.Effects();
    has_effects_ |= scope.has_effects;
    return {function.name};
  }

  // Adds the node that runs the functions, with `inputs` before the arguments.
  void Finish(std::string_view op, const Terms& inputs, AttrMap attrs, const Terms& results) {
    for (Function& function : functions_) {
      for (int i = size() - 1; i >= 0; --i) {
        function.nodes.insert(function.nodes.begin(),
                              {.name = ArgumentName(i),
                               .op = "_Arg",
                               .attrs = {{"T", arguments_[i].dtype}, {"index", i}}});
      }
      draft_.test.functions.push_back(std::move(function));
    }

    const bool is_call = op.ends_with("Call");
    const bool is_pruned = b_.Percent(is_call ? 65 : 40);
    attrs.Set(is_call ? "_noinline" : "_lower_using_switch_merge", is_call != is_pruned);
    draft_.test.prunes_functions |= is_pruned;
    if (!op.ends_with("While")) {
      AttrList dtypes;
      for (const Term& result : results) dtypes.types.push_back(result.dtype);
      attrs.Set("Tout", std::move(dtypes));
    }
    Run(op, inputs, attrs, results);
    if (!b_.Percent(20)) return;
    // A second node shares the functions. Their ops count on no values but the tame ones.
    for (Term& argument : arguments_) {
      if (IsReal(argument.dtype) && argument.certainty != Certainty::kTame && b_.Coin()) {
        argument = b_.Input(argument.dtype, argument.dims(), Flavor::kWhole);
      }
    }
    Terms others = results;
    for (Term& result : others) result = Varying(result);
    Run(op, inputs, attrs, others);
  }

 private:
  void Run(std::string_view op, Terms inputs, const AttrMap& attrs, const Terms& results) {
    inputs.insert(inputs.end(), arguments_.begin(), arguments_.end());
    const std::string node = draft_.Add(
        op, inputs, attrs, has_effects_ ? draft_.scope().Effects() : std::vector<std::string>());
    if (has_effects_) draft_.scope().NoteWrite(node);
    for (int port = 0; port < std::ssize(results); ++port) {
      if (port == 0 || b_.Percent(70)) b_.Offer(draft_.Named(node, port, results[port]));
    }
  }

  std::string ArgumentName(int index) const { return absl::StrCat(prefix_, "_", index); }

  std::string Capture(const Term& term) {
    const auto [entry, is_new] = captured_.try_emplace(term.name, size());
    if (is_new) Pass(term);
    return ArgumentName(entry->second);
  }

  Builder& b_;
  Draft& draft_;
  std::string prefix_;
  Terms arguments_;
  std::map<std::string, int> captured_;
  std::vector<Function> functions_;
  bool has_effects_ = false;
};

Terms SomeExactTerms(Builder& b) {
  Terms terms = {ExactTerm(b)};
  while (b.Percent(40)) terms.push_back(ExactTerm(b));
  return terms;
}

MOTIF(Call, 4) {
  if (!MayNest(b)) return;
  Callees callees(b);
  if (b.Percent(30)) callees.Pass(ExactTerm(b));
  Terms results;
  AttrMap attrs = {{"f", callees.Add([&] {
                      b.AddMotifs(b.Between(1, 2));
                      return results = SomeExactTerms(b);
                    })}};

  callees.Finish(callees.has_effects() ? "StatefulPartitionedCall" : "PartitionedCall", {},
                 std::move(attrs), results);
}

MOTIF(IfOrCase, 4) {
  if (!MayNest(b)) return;
  const bool is_case = b.Percent(25);
  const Term choice = is_case ? TripCount(b) : Predicate(b);
  const Terms models = SomeExactTerms(b);
  Callees callees(b);
  Terms results;
  AttrList branches;
  for (int i = is_case ? b.Between(1, 3) : 2; i > 0; --i) {
    branches.functions.push_back(callees.Add([&] {
      b.AddMotifs(b.Between(0, 2));
      results.clear();
      for (const Term& model : models) results.push_back(Varying(BranchResult(b, model)));
      return results;
    }));
  }
  const AttrMap attrs = is_case ? AttrMap{{"branches", branches}}
                                : AttrMap{{"then_branch", branches.functions[0]},
                                          {"else_branch", branches.functions[1]}};
  callees.Finish(absl::StrCat(callees.has_effects() ? "" : "Stateless", is_case ? "Case" : "If"),
                 {choice}, attrs, results);
}

MOTIF(While, 4) {
  if (!MayNest(b)) return;
  Terms state = {Varying(PlainConstant(b, Tensor::Scalar<int32_t>(0)))};
  for (const Term& term : SomeExactTerms(b)) state.push_back(Varying(term));
  const int count = static_cast<int>(state.size());
  Callees callees(b);
  for (const Term& term : state) callees.Pass(term);
  const int limit = callees.Pass(TripCount(b));
  const FunctionRef condition = callees.Add(
      [&] { return Terms{Plain(b, "Less", {callees.Argument(0), callees.Argument(limit)})}; });
  const FunctionRef body = callees.Add([&] {
    for (int i = 0; i < count; ++i) b.Offer(Plain(b, "Identity", {callees.Argument(i)}));
    b.AddMotifs(b.Between(1, 3));
    Terms next = {
        Plain(b, "AddV2", {callees.Argument(0), PlainConstant(b, Tensor::Scalar<int32_t>(1))})};
    for (int i = 1; i < count; ++i) next.push_back(NextState(b, callees.Argument(i)));
    for (int i = count; i < callees.size(); ++i) next.push_back(callees.Argument(i));
    return next;
  });
  callees.Finish(callees.has_effects() ? "While" : "StatelessWhile", {},
                 {{"cond", condition}, {"body", body}}, state);
}

}  // namespace
}  // namespace graphopt::random_graphs
