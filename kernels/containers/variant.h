#ifndef KERNELS_CONTAINERS_VARIANT_H_
#define KERNELS_CONTAINERS_VARIANT_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/resources.h"

namespace graphopt {

// The value of a variant tensor that holds other tensors, which may be such variants too.
class Variant : public Object {
 public:
  static constexpr int kMaxNesting = 100;  // Variants are walked, and freed, by recursion.

  // Gradients flow through variants, so they add up and have zeros. Both give handles.
  virtual absl::StatusOr<Tensor> Plus(const Tensor& other) const = 0;
  virtual absl::StatusOr<Tensor> Zeros() const = 0;

 protected:
  // To be called for each tensor that this is to hold.
  absl::Status Admit(const Tensor& item);

 private:
  int nesting_ = 0;
};

// These take plain tensors, and handles of a Variant.
absl::StatusOr<Tensor> AddValues(const Tensor& a, const Tensor& b);
absl::StatusOr<Tensor> ZerosLikeValue(const Tensor& value);

}  // namespace graphopt

#endif  // KERNELS_CONTAINERS_VARIANT_H_
