#include "kernels/resources.h"

namespace graphopt {

Tensor HandleOf(DType dtype, std::shared_ptr<Object> object, Dims dims) {
  Object* const address = object.get();
  return {dtype, std::move(dims),
          std::make_shared<Buffer>(address, 0, [held = std::move(object)] {})};
}

std::shared_ptr<Object> ResourceStore::FindOrCreate(
    const std::string& container, const std::string& name,
    absl::FunctionRef<std::shared_ptr<Object>()> create) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Object>& object = containers_[container][name];
  if (object == nullptr) object = create();
  return object;
}

void ResourceStore::Erase(const std::string& container, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  containers_[container].erase(name);
}

void ResourceStore::Clear(const std::string& container) {
  const std::scoped_lock lock(mutex_);
  containers_.erase(container);
}

}  // namespace graphopt
