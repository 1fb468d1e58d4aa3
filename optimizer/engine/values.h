#ifndef OPTIMIZER_ENGINE_VALUES_H_
#define OPTIMIZER_ENGINE_VALUES_H_

// What rules ask about values that are known, wholly or in part, before a run.

#include <optional>

#include "graph/graph.h"

namespace graphopt {

// Whether all elements are real and equal `number`, zeros of either sign being equal.
bool IsSplat(const Tensor& tensor, double number);
// Whether it has elements, and all have the same bits.
bool IsUniform(const Tensor& tensor);
bool AllFinite(const Tensor& tensor);

// The elements of an index scalar or vector, as far as they are known.
std::optional<DimVector> ElementsOf(Value value);
// The same, if all are known.
std::optional<Dims> IntegersOf(Value value);
// A constant scalar axis of a tensor of this shape, counted from the front.
std::optional<int> AxisOf(Value axis, const Shape& shape);
std::optional<int> AxisOf(int64_t axis, const Shape& shape);
// For each axis of a tensor of this shape, whether the constant `axes` name it.
std::optional<std::vector<bool>> AxesOf(Value axes, const Shape& shape);
// The permutation of a Transpose, if it is constant and valid.
std::optional<Dims> PermutationOf(const Node& transpose);

// Whether a tensor of shape `other` broadcasts against `shape` without failing or enlarging it.
bool BroadcastKeepsShape(const Shape& shape, const Shape& other);
bool HaveOneShape(std::span<const Value> values);

// Sizes for a Reshape to `shape`: all are known, or the one that is not can be a -1.
std::optional<Dims> ConstantSizesFor(const Shape& shape);

// The dtypes for which TensorFlow has all the ordinary arithmetic ops.
inline bool IsCommonNumber(DType dtype) { return IsFloating(dtype) || IsIndex(dtype); }
// f32 and f64, whose rounding is fine enough for rules that move it.
inline bool IsLongFloat(DType dtype) { return dtype == DType::kFloat || dtype == DType::kDouble; }

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_VALUES_H_
