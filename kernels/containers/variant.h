#ifndef KERNELS_CONTAINERS_VARIANT_H_
#define KERNELS_CONTAINERS_VARIANT_H_

#include <vector>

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

// The value of a variant tensor that is no scalar: a handle for each element, in row-major order.
class VariantArray : public Variant {
 public:
  // `dims` may be those of a scalar.
  static absl::StatusOr<Tensor> Of(Dims dims, std::vector<Tensor> elements);
  static absl::StatusOr<std::vector<Tensor>> ElementsOf(const Tensor& variant);

  absl::StatusOr<Tensor> Plus(const Tensor& other) const override;
  absl::StatusOr<Tensor> Zeros() const override;

 private:
  Dims dims_;
  std::vector<Tensor> elements_;
};

// These take plain tensors, and handles of a Variant.
absl::StatusOr<Tensor> AddValues(const Tensor& a, const Tensor& b);
absl::StatusOr<Tensor> ZerosLikeValue(const Tensor& value);

}  // namespace graphopt

#endif  // KERNELS_CONTAINERS_VARIANT_H_
