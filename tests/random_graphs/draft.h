#ifndef TESTS_RANDOM_GRAPHS_DRAFT_H_
#define TESTS_RANDOM_GRAPHS_DRAFT_H_

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/random_graphs/case.h"

namespace graphopt::random_graphs {

using Terms = std::vector<Term>;

// The main graph, or a branch, a loop or a function in it.
struct Scope {
  std::vector<NodeSpec>* nodes = nullptr;  // Where its nodes go.
  // Gives a term of the scope around it a name in this one: a Switch, an Enter or an argument.
  std::function<std::string(const Term&)> admit;
  std::string pivot;  // What holds a node without inputs in a TF1 branch or loop.
  // Inputs that are live even when the pivot is not. A node with no others needs it too.
  std::set<std::string> unguarded;

  bool may_nest = true;

  std::map<std::string, std::string> admitted;
  Terms terms;  // Those that further motifs may use.

  // A read of a variable waits for the last write, and a write for the reads since as well.
  std::vector<std::string> writes;
  std::vector<std::string> reads;
  bool has_effects = false;

  std::vector<std::string> Effects() const { return reads.empty() ? writes : reads; }
  void NoteWrite(const std::string& node);
};

// A case whose nodes are being added. It takes terms to where they are used.
class Draft {
 public:
  Draft() { scopes_.push_back({.nodes = &test.nodes}); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  std::string NewName(std::string_view op);
  // Appends to the innermost scope, and returns the node's name. `controls` are names of nodes.
  std::string Add(std::string_view op, const Terms& inputs, AttrMap attrs = {},
                  const std::vector<std::string>& controls = {});
  // The same in the scope at `depth`, with inputs as they are written.
  std::string AddAt(int depth, std::string_view op, std::vector<std::string> inputs,
                    AttrMap attrs = {});
  // A term that is like `model`, but is this tensor of the innermost scope.
  Term Named(const std::string& node, int port, Term model) const;

  int depth() const { return static_cast<int>(scopes_.size()) - 1; }
  Scope& scope() { return scopes_.back(); }
  Scope& scope(int depth) { return scopes_[depth]; }
  void Enter(Scope scope) { scopes_.push_back(std::move(scope)); }
  Scope Leave();

  Case test;
  Terms variables;

 private:
  std::string NameAt(int depth, const Term& term);

  std::deque<Scope> scopes_;
  int last_number_ = 0;
};

// Reads attrs of `op` in the notation for small graphs.
AttrMap ParseAttrs(std::string_view op, std::string_view text);

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_DRAFT_H_
