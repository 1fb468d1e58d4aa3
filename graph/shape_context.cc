#include "graph/shape_context.h"

#include <algorithm>
#include <utility>

#include "graph/status_macros.h"

namespace graphopt {
namespace {

bool IsShortIndexVector(const ValueType& type) {
  const Dim count = type.shape.ElementCount();
  return IsIndex(type.dtype) && type.shape.rank() <= 1 && count.known() &&
         count.value() <= ValueType::kMaxElements;
}

}  // namespace

absl::StatusOr<Shape> ShapeContext::ShapeOfRank(int input, int rank) const {
  const Shape& actual = shape(input);
  if (!actual.has_rank()) return Shape::OfRank(rank);
  if (actual.rank() == rank) return actual;
  return Invalid(op_.InputName(attrs_, input), " must have rank ", rank, ", but has shape ",
                 actual);
}

const Tensor* ShapeContext::Constant(int input) {
  values_asked_.push_back(input);
  const Tensor& constant = inputs_[input]->constant;
  return constant.valid() ? &constant : nullptr;
}

std::optional<DimVector> ShapeContext::Elements(int input) {
  const ValueType& type = *inputs_[input];
  if (!IsInteger(type.dtype) || type.shape.rank() > 1) return std::nullopt;
  if (const Tensor* constant = Constant(input)) {
    const Dims values = constant->Integers();
    return DimVector(values.begin(), values.end());
  }
  if (type.elements) return type.elements;
  const Dim count = type.shape.ElementCount();
  if (!count.known() || count.value() > kMaxRank) return std::nullopt;
  return DimVector(count.value());
}

std::optional<DimVector> ShapeContext::ElementsToFollow(int input) {
  if (!follows_elements_ || !IsShortIndexVector(*inputs_[input])) return std::nullopt;
  return Elements(input);
}

absl::Status ShapeContext::SetShape(Shape shape) {
  outputs_[0].shape = std::move(shape);
  return absl::OkStatus();
}

void ShapeContext::SetElements(int index, DimVector elements) {
  ValueType& type = outputs_[index];
  if (!follows_elements_ || !IsShortIndexVector(type)) return;
  if (!type.shape.ElementCount().Is(std::ssize(elements))) return;
  Dims values;
  for (const Dim element : elements) {
    if (!element.known()) continue;
    // A value that does not fit is for the kernel to wrap or refuse.
    if (type.dtype == DType::kInt32 && !std::in_range<int32_t>(element.value())) return;
    values.push_back(element.value());
  }
  if (values.size() == elements.size()) {
    type.constant = Tensor::OfIndices(type.dtype, type.shape.Sizes(), values);
  } else if (!std::ranges::all_of(elements, &Dim::anonymous)) {
    type.elements = std::move(elements);
  }
}

absl::StatusOr<int> NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    return Invalid("axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace graphopt
