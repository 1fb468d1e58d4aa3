#ifndef KERNELS_LAYERS_LAYER_H_
#define KERNELS_LAYERS_LAYER_H_

// Float products and convolutions through oneDNN, for plain kernels and for the compiler, which
// adds endings and strided inputs. No size may be 0.

#include "graph/ops/window.h"
#include "kernels/kernel.h"

namespace graphopt {

enum class Activation : uint8_t { kNone, kRelu, kRelu6 };

// What a layer does to each result before it stores it, in this order. The kernel's inputs are the
// two operands, then the bias and the residual if there are such.
struct Ending {
  bool bias = false;      // A vector along the result's channels.
  bool residual = false;  // Laid out as the result.
  // oneDNN's activations turn NaN into 0, so they are right only for finite inputs.
  Activation activation = Activation::kNone;
};

// A stack of matrices: the last two axes are rows and columns.
struct Matrices {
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

// `weights` is b if that is constant, or null. The result is dense. UNIMPLEMENTED if
// `must_be_fast` and oneDNN has only slow code for these strides.
absl::StatusOr<Kernel> MakeProduct(const Product& product, const Tensor* weights, Ending ending,
                                   const Runtime& runtime, bool must_be_fast = false);

struct Convolution {
  // The convolution that a node with the trait kConvolution does on such operands.
  static absl::StatusOr<Convolution> Of(const OpDef& op, const AttrMap& attrs, const Dims& input,
                                        const Dims& filter);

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

}  // namespace graphopt

#endif  // KERNELS_LAYERS_LAYER_H_
