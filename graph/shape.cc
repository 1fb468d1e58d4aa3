#include "graph/shape.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/symbols.h"

namespace graphopt {
namespace {

std::optional<Dim> BroadcastDim(Dim a, Dim b) {
  if (a.Is(1)) return b;
  if (b.Is(1)) return a;
  if (a.known() || b.known()) return Unify(a, b);
  return ProvablyEqual(a, b) ? a : Dim();  // Either of two unknown sizes may be 1.
}

}  // namespace

std::optional<Dim> Unify(Dim a, Dim b) {
  if (a.known() && b.known() && a != b) return std::nullopt;
  return b.known() || a.anonymous() ? b : a;
}

Dim operator+(Dim a, Dim b) {
  if (a.Is(0)) return b;
  if (b.Is(0)) return a;
  int64_t sum = 0;
  if (!a.known() || !b.known() || __builtin_add_overflow(a.value(), b.value(), &sum)) return {};
  return sum;
}

Dim operator*(Dim a, Dim b) {
  if (a.Is(1) || b.Is(0)) return b;
  if (b.Is(1) || a.Is(0)) return a;
  if (a.known() != b.known())
    return a.known() ? MultipleOf(b, a.value()) : MultipleOf(a, b.value());
  int64_t product = 0;
  if (!a.known() || !b.known() || __builtin_mul_overflow(a.value(), b.value(), &product)) return {};
  return product;
}

Shape Shape::Of(std::span<const int64_t> sizes) {
  DimVector dims;
  for (const int64_t size : sizes) dims.push_back(size < 0 ? Dim() : Dim(size));
  return Shape(std::move(dims));
}

bool Shape::fully_known() const { return has_rank_ && std::ranges::all_of(dims_, &Dim::known); }

Dims Shape::Sizes() const {
  Dims sizes;
  for (const Dim dim : dims_) sizes.push_back(dim.known() ? dim.value() : -1);
  return sizes;
}

Dim Shape::ElementCount() const {
  if (!has_rank_) return {};
  Dim count = 1;
  for (const Dim dim : dims_) count = count * dim;
  return count;
}

bool Shape::Admits(std::span<const int64_t> sizes) const {
  return !has_rank_ || std::ranges::equal(dims_, sizes, [](Dim dim, int64_t size) {
    return !dim.known() || dim.value() == size;
  });
}

std::string Shape::ToString() const {
  return has_rank_ ? absl::StrCat("[", absl::StrJoin(dims_, ","), "]") : "[*]";
}

bool ProvablyEqual(const Shape& a, const Shape& b) {
  return a.has_rank() && a == b && std::ranges::none_of(a.dims(), &Dim::anonymous);
}

std::optional<Shape> Unify(const Shape& a, const Shape& b) {
  if (!a.has_rank()) return b;
  if (!b.has_rank()) return a;
  if (a.rank() != b.rank()) return std::nullopt;
  Shape result = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const std::optional<Dim> dim = Unify(a[axis], b[axis]);
    if (!dim) return std::nullopt;
    result[axis] = *dim;
  }
  return result;
}

std::optional<Shape> Broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape();
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    const std::optional<Dim> dim = BroadcastDim(a[axis], b[axis]);
    if (!dim) return std::nullopt;
    result[axis] = *dim;
  }
  return result;
}

ValueType ValueType::Of(const Tensor& tensor) {
  return {.dtype = tensor.dtype(), .shape = Shape::Of(tensor.dims()), .constant = tensor};
}

bool ValueType::operator==(const ValueType& other) const {
  return dtype == other.dtype && shape == other.shape && is_ref == other.is_ref &&
         elements == other.elements && held_shape == other.held_shape &&
         constant.SameBits(other.constant);
}

}  // namespace graphopt
