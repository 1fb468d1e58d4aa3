#ifndef KERNELS_LAYERS_TILED_CONVOLUTION_H_
#define KERNELS_LAYERS_TILED_CONVOLUTION_H_

#include "absl/status/statusor.h"
#include "kernels/layers/layer.h"

namespace graphopt {

// MakeConvolution for one that RunsOnTiles.
absl::StatusOr<Kernel> MakeTiledConvolution(const Convolution& convolution, const Tensor* weights,
                                            Ending ending, const Runtime& runtime);

}  // namespace graphopt

#endif  // KERNELS_LAYERS_TILED_CONVOLUTION_H_
