#include "kernels/state/variable.h"

#include "kernels/cpu/rows.h"
#include "kernels/remote_buffer.h"
#include "kernels/sole_owner.h"

namespace graphopt {

absl::StatusOr<Tensor> Variable::Read() {
  const std::scoped_lock lock(mutex_);
  if (!value_.valid()) return UninitializedError();
  return value_;
}

bool Variable::IsInitialized() {
  const std::scoped_lock lock(mutex_);
  return value_.valid();
}

absl::Status Variable::Assign(const Tensor& value, bool keep_shape) {
  const std::scoped_lock lock(mutex_);
  if (value_.valid() && value_.dtype() != value.dtype()) return DTypeError(value.dtype());
  const bool fits =
      value_.valid() ? value_.dims() == value.dims() : first_shape_.Admits(value.dims());
  if (keep_shape && !fits) {
    return Invalid("variable \"", name_, "\" has shape ",
                   value_.valid() ? Shape::Of(value_.dims()) : first_shape_,
                   ", but the new value is ", value);
  }
  value_ = value;
  return absl::OkStatus();
}

bool Variable::Destroy() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(value_, Tensor()).valid();
}

absl::StatusOr<const Tensor*> Variable::Value(DType dtype) const {
  if (!value_.valid()) return UninitializedError();
  if (value_.dtype() != dtype) return DTypeError(dtype);
  return &value_;
}

absl::StatusOr<const Tensor*> Variable::WritableValue(DType dtype) {
  RETURN_IF_ERROR(Value(dtype).status());
  if (RemoteBuffer::Of(value_) != nullptr) {
    ASSIGN_OR_RETURN(value_, OnHost(value_));
  }
  if (IsSoleOwner(value_.buffer()) && value_.buffer()->reusable()) return &value_;
  ASSIGN_OR_RETURN(Tensor copy, Tensor::Allocate(dtype, value_.dims()));
  CopyRow(dtype, value_.raw(), copy.raw(), copy.size());
  value_ = std::move(copy);
  return &value_;
}

absl::Status Variable::UninitializedError() const {
  return absl::FailedPreconditionError(
      absl::StrCat("variable \"", name_, "\" is uninitialized: run its initializer first"));
}

absl::Status Variable::DTypeError(DType wanted) const {
  return Invalid("variable \"", name_, "\" holds ", value_, ", not a tensor of ", wanted);
}

}  // namespace graphopt
