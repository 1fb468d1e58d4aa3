#ifndef KERNELS_SOLE_OWNER_H_
#define KERNELS_SOLE_OWNER_H_

#include <memory>

namespace graphopt {

// Whether nothing else holds the object, so that it may be written or reused.
template <typename T>
bool IsSoleOwner(const std::shared_ptr<T>& owner) {
  if (owner.use_count() != 1) return false;
  // Another thread may just have read it, and use_count() orders nothing. Dropping a copy does, as
  // a fence would, and ThreadSanitizer sees only the former.
  std::shared_ptr<T>(owner).reset();
  return true;
}

}  // namespace graphopt

#endif  // KERNELS_SOLE_OWNER_H_
