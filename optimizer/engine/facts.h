#ifndef OPTIMIZER_ENGINE_FACTS_H_
#define OPTIMIZER_ENGINE_FACTS_H_

#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/graph.h"

namespace graphopt {

// What follows for a node from itself and everything before it.
struct Facts {
  // It may be dead, or is in a loop's frame.
  bool conditional = false;
  // Is control flow or comes after it, even where its branches have met again.
  bool follows_control_flow = false;
  // Is or comes after a stateful op, a call or a read of a reference.
  bool effectful = false;
  // Is or comes after an op that must run even if its results are not needed.
  bool writes = false;
  // None of those, and nothing up to it can fail. Waiting for it makes no difference.
  bool inert = false;
  // Is in a branch that a constant predicate never takes.
  bool dead = false;

  bool operator==(const Facts&) const = default;
};

// Rewrites keep meanings, so facts that were noted before one still hold after it.
class FactTable {
 public:
  // Derives the node's facts from those of its inputs. Returns whether they are news.
  bool Note(const Node& node);
  const Facts& operator[](const Node& node) const { return entries_[node.id()].facts; }
  bool IsDead(Value value) const;

 private:
  // When a value is live. A number from 0 up is an index into `branches_`, where 0 is "always".
  // A negative one stands for a condition of which nothing is known but which node it began at.
  using Condition = int;
  struct Branch {
    Condition parent = 0;
    Value predicate;
    int depth = 0;
  };
  struct Entry {
    Facts facts;
    Condition condition = 0;
  };

  int Depth(Condition condition) const { return condition < 0 ? 0 : branches_[condition].depth; }
  Condition Of(const Node& node) const;
  Condition Of(Value value);
  Condition Both(Condition a, Condition b, const Node& node) const;
  Condition Derive(const Node& node);
  bool DeriveDead(const Node& node) const;

  std::vector<Entry> entries_;
  std::vector<Branch> branches_ = {Branch()};
  absl::flat_hash_map<std::tuple<Condition, Value, int>, Condition> branch_index_;
};

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_FACTS_H_
