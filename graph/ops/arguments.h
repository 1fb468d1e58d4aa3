#ifndef GRAPH_OPS_ARGUMENTS_H_
#define GRAPH_OPS_ARGUMENTS_H_

// What shape rules share to read and check the inputs that hold sizes and axes.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/shape_context.h"

namespace graphopt {

// The name of the argument that an input belongs to.
std::string_view ArgumentName(const ShapeContext& ctx, int input);
// An unknown rank passes.
absl::Status CheckRankAtLeast(const ShapeContext& ctx, int input, int rank);
// The input must be a scalar or, as in old graphs, a vector of one element.
absl::Status CheckSingleElement(const ShapeContext& ctx, int input);
// The input must be of an integer dtype.
absl::Status CheckInteger(const ShapeContext& ctx, int input);

// These ask for the input's value, as ShapeContext::Elements does.

// The one element of an integer input.
absl::StatusOr<Dim> IntegerArgument(ShapeContext& ctx, int input);
// The elements of an integer vector, if their number is known.
absl::StatusOr<std::optional<DimVector>> VectorArgument(ShapeContext& ctx, int input);
// The same, but a scalar counts as a vector of one element.
absl::StatusOr<std::optional<DimVector>> ListArgument(ShapeContext& ctx, int input);
// The elements of an integer vector that has one for each of `rank` axes.
absl::StatusOr<DimVector> PerAxisArgument(ShapeContext& ctx, int input, int rank);
// The shape that an integer vector spells out.
absl::StatusOr<Shape> ShapeArgument(ShapeContext& ctx, int input);

struct Margin {
  Dim before, after;
};
// The rows of a [count, 2] matrix of paddings or crops, none of which may be negative.
absl::StatusOr<std::vector<Margin>> MarginsArgument(ShapeContext& ctx, int input, int count);

// Which of `rank` axes the known ones among `axes` name. None may be named twice.
absl::StatusOr<std::vector<bool>> NamedAxes(std::span<const Dim> axes, int rank);
bool AllKnown(std::span<const Dim> dims);

// Arithmetic on sizes, for which an overflow is an error.
absl::StatusOr<Dim> AddSizes(Dim a, Dim b);
absl::StatusOr<Dim> MultiplySizes(Dim a, Dim b);
// `size` must be a multiple of `divisor`, which is positive if known. `what` names the size.
absl::StatusOr<Dim> DivideSize(Dim size, Dim divisor, std::string_view what);

// Whether `data_format` is NCHW rather than NHWC.
absl::StatusOr<bool> IsChannelsFirst(const AttrMap& attrs);

// The rule of an op whose result has the shape of input 0.
absl::Status UnchangedShape(ShapeContext& ctx);
// Those of ops whose inputs all broadcast to the result, or all have its shape.
absl::Status BroadcastShape(ShapeContext& ctx);
absl::Status EqualShapes(ShapeContext& ctx);
// The one shape of all inputs from `first` on.
absl::StatusOr<Shape> CommonShape(const ShapeContext& ctx, int first);

}  // namespace graphopt

#endif  // GRAPH_OPS_ARGUMENTS_H_
