#include "optimizer/engine/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace graphopt {

bool IsSplat(const Tensor& tensor, double number) {
  if (!IsReal(tensor.dtype())) return false;
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    if (tensor.DoubleAt(i) != number) return false;
  }
  return true;
}

bool IsUniform(const Tensor& tensor) {
  if (!IsReal(tensor.dtype()) || tensor.size() == 0) return false;
  const size_t element = SizeOf(tensor.dtype());
  return std::memcmp(tensor.raw(), tensor.data<char>() + element, tensor.byte_size() - element) ==
         0;
}

bool AllFinite(const Tensor& tensor) {
  if (tensor.dtype() == DType::kFloat) {
    return std::ranges::all_of(tensor.flat<float>(), [](float x) { return std::isfinite(x); });
  }
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    if (!std::isfinite(tensor.DoubleAt(i))) return false;
  }
  return true;
}

std::optional<DimVector> ElementsOf(Value value) {
  if (value.constant() == nullptr) return value.type().elements;
  const std::optional<Dims> integers = IntegersOf(value);
  if (!integers) return std::nullopt;
  return DimVector(integers->begin(), integers->end());
}

std::optional<Dims> IntegersOf(Value value) {
  const Tensor* constant = value.constant();
  if (constant == nullptr || !IsIndex(constant->dtype()) || constant->rank() > 1 ||
      constant->size() > kMaxRank) {
    return std::nullopt;
  }
  return constant->Integers();
}

std::optional<int> AxisOf(int64_t axis, const Shape& shape) {
  if (!shape.has_rank() || axis < -shape.rank() || axis >= shape.rank()) return std::nullopt;
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

std::optional<int> AxisOf(Value axis, const Shape& shape) {
  const std::optional<Dims> given = IntegersOf(axis);
  return given && axis.shape().rank() == 0 ? AxisOf(given->front(), shape) : std::nullopt;
}

std::optional<std::vector<bool>> AxesOf(Value axes, const Shape& shape) {
  const std::optional<Dims> given = IntegersOf(axes);
  if (!given || !shape.has_rank()) return std::nullopt;
  std::vector<bool> named(shape.rank());
  for (const int64_t number : *given) {
    const std::optional<int> axis = AxisOf(number, shape);
    if (!axis || named[*axis]) return std::nullopt;
    named[*axis] = true;
  }
  return named;
}

std::optional<Dims> PermutationOf(const Node& transpose) {
  std::optional<Dims> axes = IntegersOf(transpose.input(1));
  if (!axes || transpose.input(1).shape().rank() != 1) return std::nullopt;
  Dims in_order(axes->size());
  std::iota(in_order.begin(), in_order.end(), 0);
  if (!std::ranges::is_permutation(*axes, in_order)) return std::nullopt;
  return axes;
}

bool BroadcastKeepsShape(const Shape& shape, const Shape& other) {
  if (other.rank() == 0) return true;
  if (!other.has_rank() || other.rank() > shape.rank()) return false;
  for (int axis = -other.rank(); axis < 0; ++axis) {
    if (!other[axis].Is(1) && !ProvablyEqual(other[axis], shape[axis])) return false;
  }
  return true;
}

std::optional<Dims> ConstantSizesFor(const Shape& shape) {
  if (!shape.has_rank()) return std::nullopt;
  Dims sizes = shape.Sizes();
  const auto unknowns = std::ranges::count(sizes, -1);
  if (unknowns > (std::ranges::count(sizes, 0) > 0 ? 0 : 1)) return std::nullopt;
  return sizes;
}

bool HaveOneShape(std::span<const Value> values) {
  return std::ranges::all_of(values, [&](Value value) {
    return value == values[0] || ProvablyEqual(value.shape(), values[0].shape());
  });
}

}  // namespace graphopt
