#ifndef OPTIMIZER_BATCH_NORM_LAYER_H_
#define OPTIMIZER_BATCH_NORM_LAYER_H_

#include <optional>
#include <variant>
#include <vector>

#include "optimizer/engine/rule.h"

namespace graphopt {

// A number for each channel.
using PerChannel = std::vector<double>;

// The values of a constant that broadcasts along `axis` alone of a tensor of `rank`.
std::optional<PerChannel> AlongAxis(const Tensor& constant, int rank, int axis, int64_t channels);

// A float or double tensor, unless a value is not finite in that dtype.
std::optional<Tensor> FiniteTensor(DType dtype, Dims dims, const PerChannel& values);

// A convolution or product with constant weights. After it may come a view that keeps the last
// axis, and then a constant bias.
class Layer {
 public:
  enum class Underflow : uint8_t { kAllowed, kRefused };

  // The layer that gives `value`, if nothing else uses it or its parts.
  static std::optional<Layer> Find(Value value, Patch& patch);
  // The layer that is only `product`, whoever uses it.
  static std::optional<Layer> Of(const Node& product);

  // Of its result.
  int rank() const { return rank_; }
  int channel_axis() const { return channels_first_ ? 1 : rank_ - 1; }
  int64_t channels() const { return channels_; }
  Value weights() const { return product_->input(1); }
  const PerChannel& bias() const { return bias_; }  // Empty if there is none.

  // A layer that gives `layer * scale + shift`. An empty `scale` or `shift` does nothing. With
  // `data`, the product takes that as its input.
  Outcome EmitScaled(const PerChannel& scale, const PerChannel& shift, Underflow underflow,
                     Patch& patch, Value data = {}) const;

  // The input that is no weight.
  static int DataInput(const Node& product) { return product.Is("Conv2DBackpropInput") ? 2 : 0; }
  static OpSet Products();

 private:
  explicit Layer(const Node& product) : product_(&product) {}
  bool TakeView(const Node& view);
  bool TakeBias(const Node& add, const Tensor& bias);
  std::variant<Decline, Tensor> ScaledWeights(const PerChannel& scale, Underflow underflow) const;

  const Node* product_;
  const Node* view_ = nullptr;
  int rank_ = 0;
  bool channels_first_ = false;
  int64_t channels_ = 0;
  int64_t run_ = 1;  // So many weights in a row belong to one channel.
  PerChannel bias_;
};

}  // namespace graphopt

#endif  // OPTIMIZER_BATCH_NORM_LAYER_H_
