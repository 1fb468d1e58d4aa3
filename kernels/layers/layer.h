#ifndef KERNELS_LAYERS_LAYER_H_
#define KERNELS_LAYERS_LAYER_H_

// Float products and convolutions, for plain kernels and for the compiler, which
// adds endings and strided inputs. No size may be 0.

#include <optional>
#include <span>

#include "graph/ops/window.h"
#include "kernels/kernel.h"

namespace graphopt {

enum class Activation : uint8_t { kNone, kRelu, kRelu6 };

// What a layer does to each result before it stores it, in this order. The kernel's inputs are the
// two operands, then the bias and the residual if there are such.
struct Ending {
  // Of its own inputs.
  int count() const { return (bias ? 1 : 0) + (residual ? 1 : 0); }

  bool bias = false;      // A vector along the result's channels.
  bool residual = false;  // Laid out as the result.
  // Right only for finite inputs, unless the layer is a product or RunsOnTiles.
  Activation activation = Activation::kNone;
};

// A stack of matrices: the last two axes are rows and columns.
struct Matrices {
  // Where the matrix at position `index` of the broadcast batch of a product of `result` starts.
  int64_t OffsetAt(const Dims& result, int64_t index) const;

  Dims dims;
  Dims strides;
};

struct Product {
  // The product that a node with the trait kProduct takes of such operands.
  static Product Of(const AttrMap& attrs, Matrices a, Matrices b);

  Dims ResultDims() const;

  Matrices a;  // Both have the same rank; sizes of 1 broadcast.
  Matrices b;
};

// `weights` is b if that is constant, or null. The result is dense.
absl::StatusOr<Kernel> MakeProduct(const Product& product, const Tensor* weights, Ending ending,
                                   const Runtime& runtime);

struct Convolution {
  // The convolution that a node with the trait kConvolution does on such operands.
  static absl::StatusOr<Convolution> Of(const OpDef& op, const AttrMap& attrs, const Dims& input,
                                        const Dims& filter);

  // Whether it is 2-D with its channels last, and is ungrouped or depthwise with one result for
  // each channel. Otherwise it is oneDNN's, whose activations turn a NaN into 0.
  bool RunsOnTiles() const;

  Window window;
  int64_t batch = 0;
  int64_t groups = 1;
  // Of one group. The filter's axes are those of the window, then inputs, groups, outputs.
  int64_t inputs = 0;
  int64_t outputs = 0;
};

// `weights` is the filter if that is constant, or null.
absl::StatusOr<Kernel> MakeConvolution(const Convolution& convolution, const Tensor* weights,
                                       Ending ending, const Runtime& runtime);

// A convolution that runs on tiles.
struct ConvolutionLayer {
  Convolution convolution;
  Tensor weights;  // Constant.
  Ending ending;
};

// The side of the squares, 2 or 4, with which Winograd's form is quickest. 0 if it does not apply
// or does not pay.
int WinogradSide(const Convolution& convolution);

// The layer in Winograd's form. The kernel fails with ABORTED if a sum is not finite, as the form
// would spread an infinity and turn it into NaN.
absl::StatusOr<Kernel> MakeWinogradConvolution(const ConvolutionLayer& layer, int side,
                                               const Runtime& runtime);

// A dense layer, the depthwise layer that it feeds, and perhaps a pointwise layer after that. The
// first two run on a slice of their channels and a few rows at a time, so that the image between
// them stays in the first-level cache.
struct ConvolutionChain {
  // Whether the two layers can be those of a chain.
  static bool Suits(const ConvolutionLayer& expansion, const ConvolutionLayer& depthwise,
                    int threads);
  static bool SuitsProjection(const ConvolutionLayer& projection, int threads);

  ConvolutionLayer expansion;
  ConvolutionLayer depthwise;
  std::optional<ConvolutionLayer> projection;
};

// The kernel's inputs are those of the first layer, then all but the image of each other.
absl::StatusOr<Kernel> MakeConvolutionChain(const ConvolutionChain& chain, const Runtime& runtime);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_LAYER_H_
