#include "kernels/constant_pool.h"

#include "graph/status_macros.h"

namespace graphopt {

Tensor ConstantPool::Intern(const Tensor& constant) {
  const size_t hash = constant.Hash();
  const std::scoped_lock lock(mutex_);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    Tensor known(entry->second.dtype, entry->second.dims, entry->second.buffer.lock());
    if (known.valid() && known.SameBits(constant)) return known;
  }
  DropUnusedIfGrown();
  by_hash_.emplace(hash, WeakTensor{constant.dtype(), constant.dims(), constant.buffer()});
  return constant;
}

absl::StatusOr<Tensor> ConstantPool::Derive(const Tensor& source, const std::string& key,
                                            absl::FunctionRef<absl::StatusOr<Tensor>()> make) {
  if (Tensor known = FindDerived(source, key); known.valid()) return known;
  ASSIGN_OR_RETURN(Tensor form, make());
  // Another thread may have made it meanwhile.
  if (Tensor known = FindDerived(source, key); known.valid()) return known;
  const std::scoped_lock lock(mutex_);
  DropUnusedIfGrown();
  by_source_.emplace(source.buffer().get(),
                     Derived{source.buffer(), key, {form.dtype(), form.dims(), form.buffer()}});
  return form;
}

Tensor ConstantPool::FindDerived(const Tensor& source, const std::string& key) {
  const std::scoped_lock lock(mutex_);
  for (auto [entry, end] = by_source_.equal_range(source.buffer().get()); entry != end; ++entry) {
    const Derived& derived = entry->second;
    if (derived.key != key || derived.source.expired()) continue;  // Its address was reused.
    Tensor form(derived.form.dtype, derived.form.dims, derived.form.buffer.lock());
    if (form.valid()) return form;
  }
  return {};
}

void ConstantPool::DropUnusedIfGrown() {
  if (by_hash_.size() + by_source_.size() <= 2 * size_after_drop_) return;
  std::erase_if(by_hash_, [](const auto& entry) { return entry.second.buffer.expired(); });
  std::erase_if(by_source_, [](const auto& entry) { return entry.second.form.buffer.expired(); });
  size_after_drop_ = by_hash_.size() + by_source_.size();
}

}  // namespace graphopt
