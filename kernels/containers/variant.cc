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
