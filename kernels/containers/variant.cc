#include "kernels/containers/variant.h"

#include <algorithm>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/containers/items.h"
#include "kernels/remote_buffer.h"

namespace graphopt {
namespace {

absl::StatusOr<const Variant*> VariantOf(const Tensor& handle) {
  return ObjectOf<Variant>(handle, "a list or an optional");
}

}  // namespace

absl::Status Variant::Admit(const Tensor& item) {
  if (item.dtype() != DType::kVariant) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Variant* inner, VariantOf(item));
  nesting_ = std::max(nesting_, inner->nesting_ + 1);
  if (nesting_ > kMaxNesting)
    return Invalid("lists and optionals are nested over ", kMaxNesting, " deep");
  return absl::OkStatus();
}

absl::StatusOr<Tensor> VariantArray::Of(Dims dims, std::vector<Tensor> elements) {
  if (dims.empty()) return elements[0];
  auto array = std::make_shared<VariantArray>();
  for (const Tensor& element : elements) RETURN_IF_ERROR(array->Admit(element));
  array->dims_ = dims;
  array->elements_ = std::move(elements);
  return HandleOf(DType::kVariant, std::move(array), std::move(dims));
}

absl::StatusOr<std::vector<Tensor>> VariantArray::ElementsOf(const Tensor& variant) {
  if (variant.rank() == 0) return std::vector{variant};
  ASSIGN_OR_RETURN(const VariantArray* array, ObjectOf<VariantArray>(variant, "several variants"));
  return array->elements_;
}

absl::StatusOr<Tensor> VariantArray::Plus(const Tensor& other) const {
  if (other.dims() != dims_)
    return Invalid("cannot add ", Describe(DType::kVariant, dims_), " and ", other);
  ASSIGN_OR_RETURN(std::vector<Tensor> sums, ElementsOf(other));
  for (size_t i = 0; i < sums.size(); ++i) {
    ASSIGN_OR_RETURN(sums[i], AddValues(elements_[i], sums[i]));
  }
  return Of(dims_, std::move(sums));
}

absl::StatusOr<Tensor> VariantArray::Zeros() const {
  std::vector<Tensor> zeros(elements_.size());
  for (size_t i = 0; i < zeros.size(); ++i) {
    ASSIGN_OR_RETURN(zeros[i], ZerosLikeValue(elements_[i]));
  }
  return Of(dims_, std::move(zeros));
}

absl::StatusOr<Tensor> AddValues(const Tensor& a, const Tensor& b) {
  if (a.dtype() != DType::kVariant) {  // An optional may hold tensors of a GPU.
    ASSIGN_OR_RETURN(const Tensor first, OnHost(a));
    ASSIGN_OR_RETURN(const Tensor second, OnHost(b));
    return AddItems(first, second);
  }
  ASSIGN_OR_RETURN(const Variant* variant, VariantOf(a));
  return variant->Plus(b);
}

absl::StatusOr<Tensor> ZerosLikeValue(const Tensor& value) {
  if (value.dtype() != DType::kVariant) return ZerosOf(value.dtype(), value.dims());
  ASSIGN_OR_RETURN(const Variant* variant, VariantOf(value));
  return variant->Zeros();
}

}  // namespace graphopt
