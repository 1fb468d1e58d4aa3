// The layers that TensorFlow's optimizer fuses run as the ops that they stand for.

#include "kernels/layers/fused.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "kernels/cpu/widening.h"
#include "kernels/layers/composition.h"

namespace graphopt {
namespace {

using Part = Composition::Part;

constexpr std::array<std::string_view, 5> kPlainActivations = {"Relu", "Relu6", "Elu", "Tanh",
                                                               "Sigmoid"};

// The shape rule has checked the number and the shapes of the arguments that each step takes.
class FusedLayer {
 public:
  explicit FusedLayer(const KernelSetup& setup)
      : setup_(setup), dtype_(FloatForHalves(setup.output_dtype())), steps_(setup) {}

  absl::StatusOr<Kernel> Make(KernelFactory make_layer) && {
    const Part input = NextInput();
    const Part weights = NextInput();
    Part x = steps_.Layer(make_layer, input, weights);
    for (const std::string& step : setup_.attrs().List("fused_ops").strings) {
      ASSIGN_OR_RETURN(x, Apply(step, x));
    }
    if (next_input_ < setup_.num_inputs()) {
      return Invalid("the fused ops take ", next_input_ - 2, " arguments, but the node has ",
                     setup_.num_inputs() - 2);
    }
    return std::move(steps_).Finish();
  }

 private:
  absl::StatusOr<Part> Apply(std::string_view step, const Part& x) {
    if (step == "BiasAdd") return Plus(x, NextChannelVector());
    if (step == "Add") return Plus(x, NextInput());
    if (step == "FusedBatchNorm") return Normalize(x);
    if (std::ranges::count(kPlainActivations, step) > 0) return steps_.Map(step, {x});
    if (step == "LeakyRelu") {
      return steps_.Map(step, {x}, {{"alpha", setup_.attrs().Float("leakyrelu_alpha")}});
    }
    if (step == "GeluExact") {
      return Gelu(x, steps_.Map("Erf", {Times(x, Number(1 / std::numbers::sqrt2))}));
    }
    if (step == "GeluApproximate") return Gelu(x, ApproximateErf(x));
    if (step == "_MklSwish") return Times(x, steps_.Map("Sigmoid", {x}));
    if (step == "_FusedHardSwish") {
      return Times(x, Times(steps_.Map("Relu6", {Plus(x, Number(3))}), Number(1.0 / 6)));
    }
    return absl::UnimplementedError(absl::StrCat("the fused op ", step, " is not supported"));
  }

  Part Normalize(const Part& x) {
    const Part scale = NextChannelVector();
    const Part offset = NextChannelVector();
    const Part mean = NextChannelVector();
    const Part variance = Plus(NextChannelVector(), Number(setup_.attrs().Float("epsilon")));
    const Part factor = Times(steps_.Map("Rsqrt", {variance}), scale);
    return Plus(Times(steps_.Map("Sub", {x, mean}), factor), offset);
  }

  // erf(x / sqrt(2)), by the tanh of a cubic.
  Part ApproximateErf(const Part& x) {
    constexpr double kLinear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    constexpr double kCubic = kLinear * 0.044715;
    const Part slope = Plus(Times(Times(x, x), Number(kCubic)), Number(kLinear));
    return steps_.Map("Tanh", {Times(x, slope)});
  }

  Part Gelu(const Part& x, const Part& erf) {
    return Times(x, Times(Plus(erf, Number(1)), Number(0.5)));
  }

  Part NextInput() { return steps_.Input(next_input_++, dtype_); }

  // Shaped so that it broadcasts along the channels.
  Part NextChannelVector() {
    Part vector = NextInput();
    const bool channels_first = setup_.attrs().String("data_format").starts_with("NC");
    Dims dims(channels_first ? setup_.output_dims().size() - 1 : 1, 1);
    dims[0] = ElementCount(vector.operand.dims);
    vector.operand.dims = std::move(dims);
    return vector;
  }

  Part Number(double value) const { return Composition::Number(value, dtype_); }
  Part Plus(const Part& a, const Part& b) { return steps_.Map("AddV2", {a, b}); }
  Part Times(const Part& a, const Part& b) { return steps_.Map("Mul", {a, b}); }

  const KernelSetup& setup_;
  const DType dtype_;
  Composition steps_;
  int next_input_ = 0;
};

}  // namespace

absl::StatusOr<Kernel> MakeFused(const KernelSetup& setup, KernelFactory make_layer) {
  const DType dtype = setup.output_dtype();
  if (!IsFloating(dtype)) return setup.Unsupported(dtype);
  if (setup.attrs().List("fused_ops").strings.empty())
    return Invalid("fused_ops must not be empty");
  for (int i = 0; i < setup.num_inputs(); ++i) {
    if (setup.dtype(i) != dtype) {
      return Invalid("the arguments must be ", dtype, " like the result, but one is ",
                     setup.dtype(i));
    }
  }
  ASSIGN_OR_RETURN(Kernel kernel, FusedLayer(setup).Make(make_layer));
  return ThroughFloat(setup, std::move(kernel));
}

}  // namespace graphopt
