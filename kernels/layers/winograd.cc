#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "kernels/constant_pool.h"
#include "kernels/cpu/loops.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/tiled_convolution.h"
#include "kernels/layers/tiled_product.h"
#include "kernels/machine.h"
#include "kernels/tiles/tiles.h"

namespace graphopt {
namespace {

constexpr int kTaps = 3;
constexpr int kMostPoints = 6;  // Along one axis.

int64_t PointsOf(int side) { return int64_t{side + 2} * (side + 2); }

int64_t SquaresOf(const Convolution& conv, int side) {
  return conv.batch * CeilDiv(conv.window.axes[0].output, side) *
         CeilDiv(conv.window.axes[1].output, side);
}

// What each tap along one axis counts for at each point.
std::vector<std::array<double, kTaps>> FilterTransform(int side) {
  const std::vector<double> points =
      side == 2
          ? std::vector<double>{0, 1, -1}
          : std::vector<double>{0, kWinogradNear, -kWinogradNear, kWinogradFar, -kWinogradFar};
  std::vector<std::array<double, kTaps>> rows;
  for (const double point : points) {
    double scale = 1;
    for (const double other : points) scale /= other == point ? 1 : point - other;
    rows.push_back({scale, scale * point, scale * point * point});
  }
  rows.push_back({0, 0, 1});
  return rows;
}

// The filter at the points: panel by panel, a matrix for each point.
absl::StatusOr<Tensor> TransformFilter(const ConvolutionLayer& layer, int side, ThreadPool& pool) {
  const int64_t inputs = layer.convolution.inputs;
  const int64_t outputs = layer.convolution.outputs;
  const int64_t panel = HostTiles().panel;
  const int64_t points = PointsOf(side);
  const auto factors = FilterTransform(side);
  ASSIGN_OR_RETURN(Tensor packed, Tensor::Allocate(DType::kFloat, {points, inputs, outputs}));
  pool.ParallelFor(inputs, points * outputs * kTaps * kTaps, [&](int64_t begin, int64_t end) {
    std::vector<double> sums(outputs);
    for (int64_t item = begin * points; item < end * points; ++item) {
      const int64_t input = item / points;
      const int64_t point = item % points;
      std::ranges::fill(sums, 0);
      for (int tap = 0; tap < kTaps * kTaps; ++tap) {
        const double factor =
            factors[point / (side + 2)][tap / kTaps] * factors[point % (side + 2)][tap % kTaps];
        const float* const weights =
            layer.weights.data<float>() + (((tap * inputs) + input) * outputs);
        for (int64_t output = 0; factor != 0 && output < outputs; ++output)
          sums[output] += factor * weights[output];
      }
      for (int64_t column = 0; column < outputs; column += panel) {
        const int64_t width = std::min(panel, outputs - column);
        std::copy_n(&sums[column], width,
                    packed.data<float>() + (column * points * inputs) +
                        (((point * inputs) + input) * width));
      }
    }
  });
  return packed;
}

// Work comes as blocks of squares times panels of output channels. A worker transforms a block's
// inputs once for all the panels that it takes of it.
class Winograd {
 public:
  Winograd(const ConvolutionLayer& layer, int side, Tensor filter, int threads)
      : conv_(layer.convolution),
        ending_(layer.ending),
        side_(side),
        points_(PointsOf(side)),
        squares_(SquaresOf(conv_, side)),
        filter_(std::move(filter)),
        zeros_(conv_.inputs),
        transforms_(side == 2 ? tiles_.winograd2 : tiles_.winograd4),
        panels_(CeilDiv(conv_.outputs, tiles_.panel)) {
    constexpr int64_t kRows = TileKernels::kRows;
    const int64_t square_bytes = points_ * (conv_.inputs + tiles_.panel) * sizeof(float);
    const int64_t cache = SecondLevelCacheBytes();
    // A filter that is larger than the cache is fetched for each block, so those are larger then.
    const bool filter_stays = std::cmp_less(filter_.byte_size(), cache * 3 / 4);
    const int64_t largest = std::max(cache / 4 / square_bytes, (filter_stays ? 2 : 9) * kRows);
    blocks_ = CeilDiv(squares_, largest);
    if (blocks_ > 1 || panels_ < threads)
      blocks_ = std::min(threads * CeilDiv(blocks_, threads), squares_);
    block_ = CeilDiv(squares_, blocks_);
    if (blocks_ > 4 * threads) block_ = kRows * CeilDiv(block_, kRows);
    blocks_ = CeilDiv(squares_, block_);
    workers_ = static_cast<int>(std::min<int64_t>(threads, blocks_ * panels_));
  }

  size_t scratch_bytes() const { return workers_ * WorkerScratch() * sizeof(float); }

  absl::Status operator()(const KernelCall& call) const {
    std::atomic<bool> finite = true;
    call.pool.RunTasks(workers_, [&](int worker) {
      float* const inputs = static_cast<float*>(call.scratch) + (worker * WorkerScratch());
      float* const products = inputs + (points_ * Plane(conv_.inputs));
      const int64_t begin = blocks_ * panels_ * worker / workers_;
      for (int64_t item = begin; item < blocks_ * panels_ * (worker + 1) / workers_; ++item) {
        const int64_t first = item / panels_ * block_;
        const int64_t count = std::min(block_, squares_ - first);
        const int64_t column = item % panels_ * tiles_.panel;
        if (item == begin || column == 0)
          TransformInputs(call.Input<float>(0), first, count, inputs);
        Multiply(inputs, count, column, products);
        if (!TransformOutputs(call, products, first, count, column)) finite = false;
      }
    });
    return finite ? absl::OkStatus() : absl::AbortedError("a sum is not finite");
  }

 private:
  struct Corner {
    int64_t image, y, x;
  };

  // From one point's matrix to the next: an odd number of cache lines, so that they use all sets.
  int64_t Plane(int64_t channels) const {
    constexpr int64_t kLine = Buffer::kAlignment / sizeof(float);
    return (CeilDiv(block_ * channels, kLine) | 1) * kLine;
  }

  int64_t WorkerScratch() const { return points_ * (Plane(conv_.inputs) + Plane(tiles_.panel)); }

  Corner CornerOf(int64_t square) const {
    const int64_t down = CeilDiv(conv_.window.axes[0].output, side_);
    const int64_t across = CeilDiv(conv_.window.axes[1].output, side_);
    return {square / across / down, square / across % down * side_, square % across * side_};
  }

  void TransformInputs(const float* images, int64_t first, int64_t count, float* inputs) const {
    const WindowAxis& height = conv_.window.axes[0];
    const WindowAxis& width = conv_.window.axes[1];
    std::array<const float*, size_t{kMostPoints} * kMostPoints> pixels;
    for (int64_t i = 0; i < count; ++i) {
      const auto [image, top, left] = CornerOf(first + i);
      const float** pixel = pixels.data();
      for (int64_t y = top - height.pad_before; y < top - height.pad_before + side_ + 2; ++y) {
        for (int64_t x = left - width.pad_before; x < left - width.pad_before + side_ + 2; ++x) {
          const bool inside = y >= 0 && y < height.input && x >= 0 && x < width.input;
          *pixel++ =
              inside ? images + (((((image * height.input) + y) * width.input) + x) * conv_.inputs)
                     : zeros_.data();
        }
      }
      transforms_.input(
          {pixels.data(), conv_.inputs, inputs + (i * conv_.inputs), Plane(conv_.inputs)});
    }
  }

  void Multiply(const float* inputs, int64_t count, int64_t column, float* products) const {
    const int64_t width = std::min<int64_t>(tiles_.panel, conv_.outputs - column);
    Strip strip = {.rows = count,
                   .columns = width,
                   .a = inputs,
                   .a_row = conv_.inputs,
                   .depth = conv_.inputs,
                   .b = filter_.data<float>() + (column * points_ * conv_.inputs),
                   .b_row = width,
                   .c = products,
                   .c_row = tiles_.panel};
    for (int64_t point = 0; point < points_; ++point) {
      strip.upcoming = strip.b + (conv_.inputs * width);
      tiles_.multiply(strip);
      strip.a += Plane(conv_.inputs);
      strip.b = strip.upcoming;
      strip.c += Plane(tiles_.panel);
    }
  }

  bool TransformOutputs(const KernelCall& call, const float* products, int64_t first, int64_t count,
                        int64_t column) const {
    const int64_t height = conv_.window.axes[0].output;
    const int64_t width = conv_.window.axes[1].output;
    const TileEnding ending = EndingOf(ending_, call.inputs);
    bool finite = true;
    for (int64_t i = 0; i < count; ++i) {
      const auto [image, y, x] = CornerOf(first + i);
      const int64_t element = (((((image * height) + y) * width) + x) * conv_.outputs) + column;
      finite &=
          transforms_.output({.points = products + (i * tiles_.panel),
                              .point_stride = Plane(tiles_.panel),
                              .channels = std::min<int64_t>(tiles_.panel, conv_.outputs - column),
                              .rows = height - y,
                              .columns = width - x,
                              .result = call.Output<float>() + element,
                              .result_row = width * conv_.outputs,
                              .result_column = conv_.outputs,
                              .ending = ending.At(column, element)});
    }
    return finite;
  }

  TileKernels tiles_ = HostTiles();
  Convolution conv_;
  Ending ending_;
  int side_;
  int64_t points_;
  int64_t squares_;
  Tensor filter_;
  std::vector<float> zeros_;  // The pixel of the padding.
  WinogradTransforms transforms_;
  int64_t panels_;
  int64_t block_;
  int64_t blocks_;
  int workers_;
};

}  // namespace

// Costs are a core's cycles. The larger filter of the form must come from memory in each run.
int WinogradSide(const Convolution& convolution) {
  constexpr double kCyclesPerWeight = 1.3;
  constexpr double kCyclesPerTransformedVector = 8;
  auto is_plain = [](const WindowAxis& axis) {
    return axis.size == kTaps && axis.stride == 1 && axis.dilation == 1;
  };
  if (!convolution.RunsOnTiles() || convolution.groups > 1 ||
      !std::ranges::all_of(convolution.window.axes, is_plain))
    return 0;
  const int lanes = HostTiles().lanes;
  const auto pairs = static_cast<double>(convolution.inputs * convolution.outputs);
  auto cost_of_products = [&](int64_t matrices, int64_t rows) {
    return static_cast<double>(matrices) * pairs *
           std::max(static_cast<double>(rows) / (1.6 * lanes), kCyclesPerWeight);
  };
  const auto vectors =
      static_cast<double>(CeilDiv(convolution.inputs, lanes) + CeilDiv(convolution.outputs, lanes));
  int best = 0;
  double least =
      0.9 * cost_of_products(int64_t{kTaps} * kTaps,
                             convolution.batch * convolution.window.Count(&WindowAxis::output));
  for (const int side : {2, 4}) {
    const int64_t squares = SquaresOf(convolution, side);
    const double cost =
        cost_of_products(PointsOf(side), squares) +
        (static_cast<double>(PointsOf(side) * squares) * vectors * kCyclesPerTransformedVector);
    if (cost >= least) continue;
    best = side;
    least = 0.9 * cost;
  }
  return best;
}

absl::StatusOr<Kernel> MakeWinogradConvolution(const ConvolutionLayer& layer, int side,
                                               const Runtime& runtime) {
  ASSIGN_OR_RETURN(Tensor filter, runtime.constants->Derive(
                                      layer.weights,
                                      absl::StrCat("winograd ", side, " ", HostTiles().panel, " ",
                                                   layer.convolution.inputs),
                                      [&] { return TransformFilter(layer, side, runtime.pool); }));
  Winograd winograd(layer, side, std::move(filter), runtime.pool.size());
  const size_t scratch_bytes = winograd.scratch_bytes();
  return Kernel{std::move(winograd), scratch_bytes};
}

}  // namespace graphopt
