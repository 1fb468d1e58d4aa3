#ifndef KERNELS_CONTAINERS_TENSOR_LIST_H_
#define KERNELS_CONTAINERS_TENSOR_LIST_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "graph/shape.h"
#include "kernels/containers/variant.h"

namespace graphopt {

// The value of a variant: a list of tensors, of which some may be unset. A list in a handle never
// changes; an op changes a copy. Copies share a wide tree, so a copy takes constant time and a
// change logarithmic time.
class TensorList : public Variant {
 public:
  static constexpr int64_t kMaxSize = INT32_MAX;

  TensorList(DType dtype, Shape element_shape, int64_t max_size = -1)
      : dtype_(dtype), element_shape_(std::move(element_shape)), max_size_(max_size) {}

  static absl::StatusOr<const TensorList*> Of(const Tensor& handle);
  absl::StatusOr<Tensor> IntoHandle() &&;  // Refuses a list that is past the limit.

  DType dtype() const { return dtype_; }
  const Shape& element_shape() const { return element_shape_; }
  int64_t max_size() const { return max_size_; }  // For pushes; -1 if there is none.
  int64_t size() const { return size_; }

  // Null for an unset item. `index` is below the size.
  const Tensor* Get(int64_t index) const;
  // Checks the item, and grows the list if it has no such index.
  absl::Status Set(int64_t index, Tensor item);
  // New items are unset. `size` is in [0, kMaxSize].
  void Resize(int64_t size);

  // Unset items count as zeros, and stay unset where they can.
  absl::StatusOr<Tensor> Plus(const Tensor& other) const override;
  absl::StatusOr<Tensor> Zeros() const override;

 private:
  DType dtype_;
  Shape element_shape_;
  int64_t max_size_;
  int64_t size_ = 0;
  int height_ = 0;              // The levels of branches above the items.
  std::shared_ptr<void> root_;  // Null where no item below is set.
};

}  // namespace graphopt

#endif  // KERNELS_CONTAINERS_TENSOR_LIST_H_
