#ifndef KERNELS_RESOURCES_H_
#define KERNELS_RESOURCES_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "graph/tensor.h"

namespace graphopt {

// What a resource or variant tensor stands for: a variable, a list, a stack.
class Object {
 public:
  virtual ~Object() = default;
};

// What a reference, such as the result of VariableV2, stands for.
class Reference : public Object {
 public:
  // The current value, which later updates do not change.
  virtual absl::StatusOr<Tensor> Read() = 0;
};

// A tensor of kResource or kVariant that keeps `object` alive. It has no elements to move, so only
// tensor kernels, identities and control flow take it.
Tensor HandleOf(DType dtype, std::shared_ptr<Object> object, Dims dims = {});

// The object behind a handle. `kind`, such as "a variable", serves the error.
template <typename T>
absl::StatusOr<T*> ObjectOf(const Tensor& handle, std::string_view kind) {
  const bool is_handle = handle.dtype() == DType::kResource || handle.dtype() == DType::kVariant;
  T* const object = is_handle ? dynamic_cast<T*>(handle.data<Object>()) : nullptr;
  if (object == nullptr) return Invalid("a tensor of ", handle, " is not the handle of ", kind);
  return object;
}

// The container of variables that name none. As in TensorFlow, it is the name of the job.
inline constexpr char kDefaultContainer[] = "localhost";

// Objects by container and name. Thread-safe.
class ResourceStore {
 public:
  std::shared_ptr<Object> FindOrCreate(const std::string& container, const std::string& name,
                                       absl::FunctionRef<std::shared_ptr<Object>()> create);
  void Erase(const std::string& container, const std::string& name);
  void Clear(const std::string& container);

 private:
  std::mutex mutex_;
  std::map<std::string, std::map<std::string, std::shared_ptr<Object>>> containers_;
};

}  // namespace graphopt

#endif  // KERNELS_RESOURCES_H_
