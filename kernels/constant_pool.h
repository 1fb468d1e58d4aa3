#ifndef KERNELS_CONSTANT_POOL_H_
#define KERNELS_CONSTANT_POOL_H_

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graph/tensor.h"

namespace graphopt {

// Lets all plans of a model, plain and compiled, share one copy of each weight and of each of its
// packed forms. It keeps nothing alive. Thread-safe.
class ConstantPool {
 public:
  // A tensor with the same bits, whose elements it shares with any equal one that is in use.
  Tensor Intern(const Tensor& constant);

  // The form of `source` that `key` names, made by `make` unless it is in use already.
  absl::StatusOr<Tensor> Derive(const Tensor& source, const std::string& key,
                                absl::FunctionRef<absl::StatusOr<Tensor>()> make);

 private:
  struct WeakTensor {
    DType dtype;
    Dims dims;
    std::weak_ptr<Buffer> buffer;
  };
  struct Derived {
    std::weak_ptr<Buffer> source;
    std::string key;
    WeakTensor form;
  };

  Tensor FindDerived(const Tensor& source, const std::string& key);
  void DropUnusedIfGrown();

  std::mutex mutex_;
  std::unordered_multimap<size_t, WeakTensor> by_hash_;
  std::unordered_multimap<const Buffer*, Derived> by_source_;
  size_t size_after_drop_ = 0;
};

}  // namespace graphopt

#endif  // KERNELS_CONSTANT_POOL_H_
