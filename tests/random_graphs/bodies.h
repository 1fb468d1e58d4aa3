#ifndef TESTS_RANDOM_GRAPHS_BODIES_H_
#define TESTS_RANDOM_GRAPHS_BODIES_H_

// What the motifs for branches, loops and functions share.

#include "tests/random_graphs/builder.h"

namespace graphopt::random_graphs {

// Whether another branch, loop or function may begin here.
bool MayNest(Builder& b);

// A constant that is neither fed nor changed.
Term PlainConstant(Builder& b, const Tensor& value);
// A bool scalar: constant, fed or computed.
Term Predicate(Builder& b);
// How often a loop runs: at most three times.
Term TripCount(Builder& b);

// A term of a real dtype that keeps its bits.
Term ExactTerm(Builder& b);
// The same, in the dtype of `model`.
Term BranchResult(Builder& b, const Term& model);
// The next value of a loop's state, which has its dtype and mostly its sizes.
Term NextState(Builder& b, const Term& state);
// The term, as one whose example is just one of the values that it may have.
Term Varying(Term term);

// An op that needs no example, and whose result is like its first input.
Term Plain(Builder& b, std::string_view op, const Terms& inputs,
           const std::vector<std::string>& controls = {});

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_BODIES_H_
