#ifndef TESTS_RANDOM_GRAPHS_BUILDER_H_
#define TESTS_RANDOM_GRAPHS_BUILDER_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "tests/random_graphs/dice.h"
#include "tests/random_graphs/draft.h"
#include "tests/random_graphs/tensors.h"

namespace graphopt::random_graphs {

enum class Kind : uint8_t { kReal, kNumber, kFloat, kInteger, kBool };

// What motifs are written with. It runs each op on examples, so that they know real sizes.
//
// A motif need not check its ops. It is cut short at one that has no kernel, or whose result could
// not be compared, and mostly at one that fails. Nor need it make its own near misses: constants
// are at times off by one or fed, and nodes get control inputs, other users, feeds and fetches.
class Builder : public Dice {
 public:
  Builder(uint64_t seed, bool fast_math) : Dice(seed) { draft_.test.fast_math = fast_math; }

  // Adds `count` random motifs to the innermost scope.
  void AddMotifs(int count);
  Case Finish();

  // `attrs` are in the notation for small graphs.
  Term Op(std::string_view op, const Terms& inputs, std::string_view attrs = {});
  // All results. An op that was not added gives one stand-in.
  Terms Ops(std::string_view op, const Terms& inputs, std::string_view attr_text = {});
  Term Op(std::initializer_list<const char*> ops, const Terms& inputs, std::string_view attrs = {});
  // With the two operands in either order.
  Term Either(std::initializer_list<const char*> ops, const Term& a, const Term& b);
  // The motif vouches that its further ops are well conditioned for tame operands.
  void AllowRounding() { motif_.rounds = true; }
  // Its further ops stay although they fail.
  void AllowFailure() { motif_.may_fail = true; }

  // An earlier result, most often the last, or else a new input.
  Term Any(Kind kind = Kind::kReal, int least_rank = 0);
  // An f32 or f64 term that may be summed in any order. -1 stands for any size.
  Term Tame(const Dims& sizes);
  // Another term of the same dtype and sizes.
  Term Like(const Term& term);
  // One of the same dtype that broadcasts against it.
  Term Beside(const Term& term);
  std::optional<Term> Earlier(absl::FunctionRef<bool(const Term&)> suits);

  // A placeholder, whose sizes or rank may be unknown.
  Term Input(DType dtype, const Dims& dims, std::optional<Flavor> flavor = std::nullopt);
  Term Input(const Tensor& value);
  Term Const(const Tensor& value);
  Term Const(DType dtype, const Dims& dims, std::optional<Flavor> flavor = std::nullopt);
  // A constant that holds only `value`, and broadcasts against `term`.
  Term Splat(const Term& term, double value);
  Term Ints(const Dims& values) { return Ints(values, {std::ssize(values)}); }
  Term Ints(Dims values, const Dims& dims);
  Term Int(int64_t value) { return Ints({value}, {}); }

  DType AnyDType(Kind kind);
  // An axis of a tensor of `rank`, counted from either end.
  int Spelt(int axis, int rank) { return Percent(30) ? axis - rank : axis; }
  Dims BroadcastingDims(const Dims& dims);
  std::string Flag(std::string_view name) {
    return absl::StrCat(name, Coin() ? "=true" : "=false");
  }

  // For motifs that add nodes by themselves.
  Draft& draft() { return draft_; }
  void Offer(const Term& term);

 private:
  struct MotifState {
    bool stopped = false;
    bool rounds = false;
    bool may_fail = false;
    DType index_dtype = DType::kInt32;
  };

  std::optional<std::vector<Tensor>> Examples(std::string_view op, const Terms& inputs,
                                              const AttrMap& attrs, bool& fails);
  Terms Append(std::string_view op, const Terms& inputs, AttrMap attrs, Terms results);
  void Feed(Term& term);
  Flavor AnyFlavor(std::optional<Flavor> wish);
  Term Leaf(const Tensor& value) const;

  Draft draft_;
  MotifState motif_;
};

struct Motif {
  std::string_view name;
  int weight;  // How often it is drawn, relative to the others.
  void (*add)(Builder&);
};

bool RegisterMotif(Motif motif);

// Defines a motif: the pattern of a rule or two, and what is close to it. Its body has a Builder
// `b`.
#define MOTIF(name, weight)                                     \
  void name(Builder& b);                                        \
  const bool kHas##name = RegisterMotif({#name, weight, name}); \
  void name(Builder& b)

// The same case for the same seed.
Case Generate(uint64_t seed, bool fast_math);

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_BUILDER_H_
