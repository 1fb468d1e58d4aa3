#ifndef GRAPH_AUTODIFF_REGISTRY_H_
#define GRAPH_AUTODIFF_REGISTRY_H_

#include <string_view>
#include <vector>

#include "graph/autodiff/builder.h"

namespace graphopt::autodiff {

// What a gradient function sees of one node: inputs `x`, results `y` and their gradients `dy`.
class Backward {
 public:
  // `dys` has an item for each result, empty where no gradient arrives.
  Backward(Builder& builder, Node& node, Terms dys)
      : builder_(builder), node_(node), dys_(std::move(dys)) {}

  Builder& builder() const { return builder_; }
  const Node& node() const { return node_; }
  const AttrMap& attrs() const { return node_.attrs(); }

  Term x(int input = 0) const { return builder_.Wrap(node_.input(input)); }
  Term y(int port = 0) const { return builder_.Wrap(node_.output(port)); }
  bool HasDy(int port) const { return static_cast<bool>(dys_[port]); }
  // Zeros where no gradient arrives.
  Term dy(int port = 0) const;
  Terms xs() const;
  Terms dys() const;

  // An op that takes from the node those of its attrs that are no dtypes, and then `more`.
  Term Like(std::string_view op, const Terms& inputs, const AttrMap& more = {}) const;
  // Sums `gradient`, which has the shape of result 0, to that of an input that was broadcast.
  Term SumTo(int input, Term gradient) const;

 private:
  Builder& builder_;
  Node& node_;
  Terms dys_;
};

// Returns the gradients of the first inputs. An empty or missing one is zero.
using GradientFunction = Terms (*)(const Backward&);

struct GradientRule {
  std::string_view op;
  GradientFunction function;
};

using GradientRules = std::vector<GradientRule>;

// Null if the op has none.
GradientFunction FindGradient(std::string_view op);

// The ops that have one, sorted.
std::vector<std::string_view> OpsWithGradients();

}  // namespace graphopt::autodiff

#endif  // GRAPH_AUTODIFF_REGISTRY_H_
