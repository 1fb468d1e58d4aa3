// Branches and loops as TensorFlow 1 builds them.

#include <string>

#include "tests/random_graphs/bodies.h"
#include "tests/random_graphs/builder.h"

namespace graphopt::random_graphs {
namespace {

// Returns the side's results, which wait for its effects.
Terms AddSide(Builder& b, const Term& predicate, const std::string& pivots, int port,
              const Terms& models, bool& has_effects) {
  Draft& draft = b.draft();
  const int outer = draft.depth();
  const std::string pivot = draft.AddAt(outer, "Identity", {absl::StrCat(pivots, ":", port)});
  // A graph that is written by hand need not switch all that a branch reads.
  const bool is_loose = b.Percent(30);
  auto admit = [&](const Term& term) {
    if (is_loose && b.Coin()) return *draft.scope(outer + 1).unguarded.insert(term.name).first;
    return absl::StrCat(draft.AddAt(outer, "Switch", {term.name, predicate.name}), ":", port);
  };
  draft.Enter({.nodes = draft.scope().nodes,
               .admit = admit,
               .pivot = pivot,
               .may_nest = !is_loose,
               .writes = draft.scope().Effects()});
  b.AddMotifs(b.Between(0, 2));
  const Scope& scope = draft.scope();
  Terms results;
  results.reserve(models.size());
  for (const Term& model : models) {
    const Term result = BranchResult(b, model);
    const bool is_direct = !scope.has_effects && result.depth == draft.depth() && b.Coin();
    results.push_back(is_direct ? result : Plain(b, "Identity", {result}, scope.Effects()));
  }
  has_effects |= draft.Leave().has_effects;
  return results;
}

MOTIF(SwitchAndMerge, 5) {
  if (!MayNest(b)) return;
  Draft& draft = b.draft();
  Terms models = {ExactTerm(b)};
  if (b.Percent(30)) models.push_back(ExactTerm(b));
  const Term given = Predicate(b);
  const std::string pivots = draft.Add("Switch", {given, given});
  const Term predicate = Plain(b, "Identity", {given});
  bool has_effects = false;
  const Terms if_false = AddSide(b, predicate, pivots, 0, models, has_effects);
  const Terms if_true = AddSide(b, predicate, pivots, 1, models, has_effects);
  for (size_t i = 0; i < models.size(); ++i) {
    const std::string merge =
        draft.AddAt(draft.depth(), "Merge", {if_false[i].name, if_true[i].name});
    if (b.Percent(15)) {
      b.Offer(
          draft.Named(merge, 1, {.dtype = DType::kInt32, .example = Tensor::Scalar<int32_t>(0)}));
    }
    b.Offer(draft.Named(merge, 0, Varying(if_true[i])));
    if (has_effects) draft.scope().NoteWrite(merge);
  }
}

// One variable of a loop.
struct Carried {
  Term initial;
  std::string merge;
  std::string next_iteration;  // Named before it is added.
  std::string guard;           // Its Switch.
};

MOTIF(Frame, 4) {
  if (!MayNest(b)) return;
  Draft& draft = b.draft();
  const int outer = draft.depth();
  const std::string frame = draft.NewName("frame");
  auto enter = [&](const Term& term, bool is_constant) {
    return draft.AddAt(outer, "Enter", {term.name},
                       {{"frame_name", frame}, {"is_constant", is_constant}});
  };
  const Term zero = PlainConstant(b, Tensor::Scalar<int32_t>(0));
  std::vector<Carried> state = {{Plain(b, "Identity", {zero}, draft.scope().Effects())}};
  for (int i = b.Between(1, 2); i > 0; --i) state.push_back({Plain(b, "Identity", {ExactTerm(b)})});
  for (Carried& each : state) {
    each.next_iteration = draft.NewName("NextIteration");
    each.merge = draft.AddAt(outer, "Merge", {enter(each.initial, false), each.next_iteration},
                             {{"T", each.initial.dtype}});
  }
  const std::string limit = enter(Plain(b, "Identity", {TripCount(b)}), true);
  const std::string goes_on =
      draft.AddAt(outer, "LoopCond", {draft.AddAt(outer, "Less", {state[0].merge, limit})});

  draft.Enter({.nodes = draft.scope().nodes, .admit = [&](const Term& term) {
                 return *draft.scope(outer + 1).unguarded.insert(enter(term, true)).first;
               }});
  Terms current;
  for (Carried& each : state) {
    each.guard = draft.AddAt(outer, "Switch", {each.merge, goes_on});
    const std::string inside = draft.AddAt(outer, "Identity", {each.guard + ":1"});
    b.Offer(current.emplace_back(draft.Named(inside, 0, Varying(each.initial))));
  }
  draft.scope().writes = {draft.scope().pivot = current[0].name};
  b.AddMotifs(b.Between(1, 3));
  for (size_t i = 0; i < state.size(); ++i) {
    const Term next =
        i > 0 ? Plain(b, "Identity", {NextState(b, current[i])})
              : Plain(b, "AddV2", {current[0], PlainConstant(b, Tensor::Scalar<int32_t>(1))},
                      draft.scope().Effects());
    draft.scope().nodes->push_back({state[i].next_iteration, "NextIteration", {next.name}});
  }
  const bool has_effects = draft.Leave().has_effects;

  for (const Carried& each : state) {
    const std::string exit = draft.AddAt(outer, "Exit", {each.guard});
    b.Offer(draft.Named(exit, 0, Varying(each.initial)));
    if (has_effects && &each == state.data()) draft.scope().NoteWrite(exit);
  }
}

}  // namespace
}  // namespace graphopt::random_graphs
