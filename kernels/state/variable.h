#ifndef KERNELS_STATE_VARIABLE_H_
#define KERNELS_STATE_VARIABLE_H_

#include <mutex>
#include <string>
#include <utility>

#include "kernels/resources.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

// A resource variable or a reference variable. Readers share its buffer, so an update works in
// place only when nobody else holds that.
class Variable final : public Reference {
 public:
  // A reference variable has its dtype for ever, and `shape` until its first value. A resource
  // variable takes both from its first value.
  explicit Variable(std::string name, DType dtype = DType::kUnknown, Shape shape = {})
      : name_(std::move(name)), fixed_dtype_(dtype), first_shape_(std::move(shape)) {}

  const std::string& name() const { return name_; }
  DType fixed_dtype() const { return fixed_dtype_; }

  // The value may be remote.
  absl::StatusOr<Tensor> Read() override;
  bool IsInitialized();
  // Shares the buffer of `value`.
  absl::Status Assign(const Tensor& value, bool keep_shape);
  // Drops the value, and says whether there was one.
  bool Destroy();

  // The rest is for a caller that holds this.
  std::mutex& mutex() { return mutex_; }
  // Invalid if there is none. One that takes its place must have its dtype.
  Tensor& held() { return value_; }
  // Set once an op that only the CPU has has used it, as it would otherwise be copied to and fro.
  bool& stays_on_host() { return stays_on_host_; }
  // The value, which must be there and of `dtype`. It may be remote.
  absl::StatusOr<const Tensor*> Value(DType dtype) const;
  // The same on the host, with elements that may be written.
  absl::StatusOr<const Tensor*> WritableValue(DType dtype);

 private:
  absl::Status UninitializedError() const;
  absl::Status DTypeError(DType wanted) const;

  std::mutex mutex_;
  Tensor value_;
  bool stays_on_host_ = false;
  const std::string name_;
  const DType fixed_dtype_;
  const Shape first_shape_;
};

inline absl::StatusOr<Variable*> VariableOf(const Tensor& handle) {
  return ObjectOf<Variable>(handle, "a variable");
}

// An update of a reference variable gives the reference on. That of a resource has no result.
inline absl::Status ForwardReference(const TensorCall& call) {
  if (!call.outputs.empty()) call.outputs[0] = call.input(0);
  return absl::OkStatus();
}

}  // namespace graphopt

#endif  // KERNELS_STATE_VARIABLE_H_
