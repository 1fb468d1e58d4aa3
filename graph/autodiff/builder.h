#ifndef GRAPH_AUTODIFF_BUILDER_H_
#define GRAPH_AUTODIFF_BUILDER_H_

// Adds nodes to a graph in the form of algebra: `dy * Op("Cos", {x})`.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace graphopt::autodiff {

class Builder;

// A value, and the builder that adds the ops on it. The default is no value at all.
struct Term {
  Builder* builder = nullptr;
  Value value;

  explicit operator bool() const { return builder != nullptr; }
  DType dtype() const { return value.dtype(); }
  const Shape& shape() const { return value.shape(); }
  // Another result of the same node.
  Term Result(int port) const;
  // The first `count` results of its node.
  std::vector<Term> Results(int count) const;
};

using Terms = std::vector<Term>;

// It keeps the first error and from then on hands out a stand-in, so formulas need no checks.
class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}

  // Further nodes are named after `origin`, and get its device and compile marks.
  void Follow(const Node& origin) { origin_ = &origin; }

  Term Wrap(Value value) { return {this, value}; }
  // Result 0 of a new node. Type attrs follow from the inputs.
  Term Add(std::string_view op, std::span<const Term> inputs, AttrMap attrs);
  Term Constant(Tensor value);
  Term Scalar(DType dtype, double value);
  // Shapes, axes and indices are int32.
  Term Int(int value);
  Term Ints(std::span<const int64_t> values);
  Term Ints(std::initializer_list<int64_t> values) { return Ints(std::span(values)); }

  // Returns the stand-in.
  Term Fail(const absl::Status& error);
  const absl::Status& status() const { return status_; }

 private:
  std::string NameFor(std::string_view op);

  Graph& graph_;
  const Node* origin_ = nullptr;
  absl::Status status_;
};

// `inputs` must not be empty.
Term Op(std::string_view op, std::initializer_list<Term> inputs);
Term Op(std::string_view op, std::span<const Term> inputs, AttrMap attrs = {});
Term Op(std::string_view op, std::initializer_list<Term> inputs, AttrMap attrs);

// A scalar with the dtype of `like`.
Term Number(double value, Term like);

Term operator-(Term x);
Term operator+(Term x, Term y);
Term operator-(Term x, Term y);
Term operator*(Term x, Term y);
Term operator/(Term x, Term y);
inline Term operator+(Term x, double y) { return x + Number(y, x); }
inline Term operator-(Term x, double y) { return x - Number(y, x); }
inline Term operator-(double x, Term y) { return Number(x, y) - y; }
inline Term operator*(double x, Term y) { return Number(x, y) * y; }

// These two add no node where they would do nothing.
Term Cast(Term x, DType dtype);
Term AddN(std::span<const Term> terms);

inline Term Square(Term x) { return Op("Square", {x}); }
// `x` where `condition` holds, and else zero, even if `x` is not finite there.
Term Where(Term condition, Term x);
Term Sum(Term x, Term axes, bool keep_dims = false);
inline Term Reshape(Term x, Term sizes) { return Op("Reshape", {x, sizes}); }
Term ExpandDims(Term x, int axis);

inline Term ShapeOf(Term x) { return Op("Shape", {x}); }
inline Term RankOf(Term x) { return Op("Rank", {x}); }
inline Term CountOf(Term x) { return Op("Size", {x}); }
// The size of one axis, as a scalar. Negative axes count from the end.
Term SizeOf(Term x, int axis);
// 0, 1, ..., limit - 1.
Term Range(Term limit);
// Axes of `x` as int32 that count from the front.
Term FromFront(Term axes, Term x);
// The elements of a vector before index `end`, which may be negative.
Term Prefix(Term vector, int end);

// Undoes broadcasting: sums `x` over the axes along which `sizes` were stretched to its own.
Term SumToSizes(Term x, Term sizes);

}  // namespace graphopt::autodiff

#endif  // GRAPH_AUTODIFF_BUILDER_H_
