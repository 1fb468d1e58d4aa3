#include "kernels/layers/tiled_convolution.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/layers/dense_convolution.h"
#include "kernels/layers/depthwise.h"
#include "kernels/layers/tiled_product.h"

namespace graphopt {
namespace {

absl::StatusOr<Kernel> MakeDense(const Convolution& conv, const Tensor* weights, Ending ending,
                                 const Runtime& runtime) {
  const PaddedImages images(conv);
  ASSIGN_OR_RETURN(TiledProduct product, AsProduct(conv, weights, runtime));
  auto run = [images, ending, product = std::move(product)](const KernelCall& call) {
    const TiledProduct::Operands operands = {
        images.Fill(call.Input<float>(0), call.scratch, call.pool), call.Input<float>(1),
        call.Output<float>(), EndingOf(ending, call.inputs)};
    call.pool.ParallelFor(product.items(), product.item_cost(),
                          [&](int64_t begin, int64_t end) { product.Run(operands, begin, end); });
    return absl::OkStatus();
  };
  return Kernel{std::move(run), images.scratch_bytes()};
}

Kernel MakeDepthwise(const Convolution& conv, Ending ending) {
  const int64_t rows = conv.batch * conv.window.axes[0].output;
  const int64_t input_row = conv.window.axes[1].input * conv.groups;
  const int64_t result_row = conv.window.axes[1].output * conv.groups;
  return {[=, depthwise = Depthwise(conv, conv.groups)](const KernelCall& call) {
    const TileEnding tile_ending = EndingOf(ending, call.inputs);
    call.pool.ParallelFor(rows, depthwise.row_cost(), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        depthwise.RunRow({call.Input<float>(0), input_row}, call.Input<float>(1), row,
                         tile_ending.At(0, row * result_row),
                         call.Output<float>() + (row * result_row));
      }
    });
    return absl::OkStatus();
  }};
}

}  // namespace

bool Convolution::RunsOnTiles() const {
  constexpr int64_t kMostGrowth = 16;

  if (window.channels_first || window.rank() != 2) return false;
  if (groups > 1) return inputs == 1 && outputs == 1;
  // A wide dilation could make the padded copy huge.
  return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
    return Reach(axis) <= (2 * axis.input) + kMostGrowth;
  });
}

absl::StatusOr<Kernel> MakeTiledConvolution(const Convolution& convolution, const Tensor* weights,
                                            Ending ending, const Runtime& runtime) {
  if (convolution.groups > 1) return MakeDepthwise(convolution, ending);
  return MakeDense(convolution, weights, ending, runtime);
}

}  // namespace graphopt
