#ifndef KERNELS_LAYERS_TILED_CONVOLUTION_H_
#define KERNELS_LAYERS_TILED_CONVOLUTION_H_

#include "absl/status/statusor.h"
#include "kernels/layers/layer.h"

namespace graphopt {

// Whether the convolution is 2-D with its channels last, and is ungrouped or depthwise with one
// result for each channel.
bool SuitsTiles(const Convolution& convolution);

// MakeConvolution for such a one.
absl::StatusOr<Kernel> MakeTiledConvolution(const Convolution& convolution, const Tensor* weights,
                                            Ending ending, const Runtime& runtime);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_TILED_CONVOLUTION_H_
