#include "kernels/kernel.h"

#include "absl/strings/str_cat.h"

namespace graphopt {

absl::StatusOr<Dims> KernelSetup::Integers(int input) {
  if (!inputs_[input].value.valid()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the value of ", op_.InputName(attrs_, input), " is not known"));
  }
  values_asked_.push_back(input);
  return inputs_[input].value.Integers();
}

absl::Status KernelSetup::Unsupported(DType dtype) const {
  return absl::UnimplementedError(absl::StrCat(op_.name, " has no kernel for ", dtype));
}

}  // namespace graphopt
