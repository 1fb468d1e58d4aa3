#ifndef OPTIMIZER_BATCH_NORM_LAYER_H_
#define OPTIMIZER_BATCH_NORM_LAYER_H_

#include <optional>
#include <vector>

#include "optimizer/engine/rule.h"

namespace graphopt {

// A number for each channel.
using PerChannel = std::vector<double>;

// The values of a constant that broadcasts along `axis` alone of a tensor of `rank`.
std::optional<PerChannel> AlongAxis(const Tensor& constant, int rank, int axis, int64_t channels);

// A float or double tensor, unless a value is not finite in that dtype.
std::optional<Tensor> FiniteTensor(DType dtype, Dims dims, const PerChannel& values);

// A convolution or product with constant weights, and maybe a constant bias after it.
class Layer {
 public:
  enum class Underflow : uint8_t { kAllowed, kRefused };

  // The layer that gives `value`, if nothing else uses it or its parts.
  static std::optional<Layer> Find(Value value, Patch& patch);

  int rank() const { return product_->Is("MatMul") ? 2 : 4; }
  int channel_axis() const;
  int64_t channels() const;
  Value weights() const { return product_->input(1); }

  // A layer that gives `layer * scale + shift`. An empty `shift` adds nothing.
  Outcome EmitScaled(const PerChannel& scale, const PerChannel& shift, Underflow underflow,
                     Patch& patch) const;

 private:
  explicit Layer(const Node& product) : product_(&product) {}
  bool TakeBias(const Node& add, const Tensor& bias);

  const Node* product_;
  PerChannel bias_;  // Empty if there is none.
};

}  // namespace graphopt

#endif  // OPTIMIZER_BATCH_NORM_LAYER_H_
