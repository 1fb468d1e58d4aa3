#ifndef GRAPH_SHAPE_CONTEXT_H_
#define GRAPH_SHAPE_CONTEXT_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/op.h"
#include "graph/shape.h"

namespace graphopt {

// What a shape rule sees of one node. Dtypes and the number of inputs match the signature already.
// A rule's errors need not name the node: callers add that, and the inputs' types.
//
// In a run every shape is known and every value is at hand. There a rule must give every result a
// fully known shape, and refuse whatever would take the kernel out of bounds.
class ShapeContext {
 public:
  // `outputs` come with their dtypes and nothing else known.
  ShapeContext(const OpDef& op, const AttrMap& attrs, std::span<const ValueType* const> inputs,
               std::span<ValueType> outputs)
      : op_(op), attrs_(attrs), inputs_(inputs), outputs_(outputs) {}

  const OpDef& op() const { return op_; }
  const AttrMap& attrs() const { return attrs_; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  DType dtype(int input) const { return inputs_[input]->dtype; }
  const Shape& shape(int input) const { return inputs_[input]->shape; }
  const Shape& held_shape(int input) const { return inputs_[input]->held_shape; }
  // The input's shape, which must have this rank. An unknown rank is taken to be it.
  absl::StatusOr<Shape> ShapeOfRank(int input, int rank) const;

  // The input's value if it is known, or null. A run prepares its step anew whenever a value that
  // was asked for changes, so ask only for what decides shapes.
  const Tensor* Constant(int input);
  // The elements of an integer scalar or vector, if their number is known. Asks as Constant does.
  std::optional<DimVector> Elements(int input);
  // Elements, but only for following shape arithmetic through a graph (see SetElements): nothing
  // in a run, and nothing unless the input is a short index scalar or vector.
  std::optional<DimVector> ElementsToFollow(int input);

  ValueType& output(int index) { return outputs_[index]; }
  // Sets result 0's shape. Returns OK, so that a rule can end with it.
  absl::Status SetShape(Shape shape);
  // Says what the elements of a result are, after its shape is set. Ignored unless the result is
  // an index scalar or vector of that length. If all are known, the result is a constant.
  void SetElements(int index, DimVector elements);

  // For a run: no elements are followed.
  void StopFollowingElements() { follows_elements_ = false; }
  // The inputs whose values were asked for, maybe with repeats.
  const std::vector<int>& values_asked() const { return values_asked_; }

 private:
  const OpDef& op_;
  const AttrMap& attrs_;
  std::span<const ValueType* const> inputs_;
  std::span<ValueType> outputs_;
  std::vector<int> values_asked_;
  bool follows_elements_ = true;
};

// `axis` as an index from the front, or an error if a tensor of `rank` has no such axis.
absl::StatusOr<int> NormalizeAxis(int64_t axis, int rank);

}  // namespace graphopt

#endif  // GRAPH_SHAPE_CONTEXT_H_
