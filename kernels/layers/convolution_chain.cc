#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/loops.h"
#include "kernels/layers/dense_convolution.h"
#include "kernels/layers/depthwise.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/tiled_product.h"
#include "kernels/machine.h"

namespace graphopt {
namespace {

// A task makes the rows at its edge anew, so it should have several.
constexpr int64_t kLeastRowsInBand = 6;

int64_t RowsOf(const Convolution& conv) { return conv.batch * conv.window.axes[0].output; }
int64_t WidthOf(const Convolution& conv) { return conv.window.axes[1].output; }
int64_t DepthOf(const Convolution& conv) {
  return conv.window.Count(&WindowAxis::size) * conv.inputs;
}
int64_t RowsUnder(const WindowAxis& axis) { return ((axis.size - 1) * axis.dilation) + 1; }

// Slices are about equal. They are narrower than a panel where the rows under the window would not
// fit the first-level cache.
int64_t SliceWidth(const Convolution& depthwise) {
  constexpr int64_t kRingFloats = 12 << 10;
  const TileKernels& tiles = HostTiles();
  const int64_t pixels = RowsUnder(depthwise.window.axes[0]) * depthwise.window.axes[1].input;
  const int64_t widest =
      std::clamp<int64_t>(kRingFloats / pixels / tiles.lanes, 2, tiles.panel / tiles.lanes);
  const int64_t vectors = CeilDiv(depthwise.groups, tiles.lanes);
  return tiles.lanes * CeilDiv(vectors, CeilDiv(vectors, widest));
}

class ChainKernel {
 public:
  static absl::StatusOr<ChainKernel> Make(const ConvolutionChain& chain, const Runtime& runtime) {
    ChainKernel kernel(chain, runtime.pool.size());
    auto pack = [&](const ConvolutionLayer& layer) {
      return PackedPanels(layer.weights,
                          {DepthOf(layer.convolution), kernel.channels_, kernel.channels_},
                          kernel.slice_, runtime);
    };
    ASSIGN_OR_RETURN(kernel.expansion_weights_, pack(chain.expansion));
    ASSIGN_OR_RETURN(kernel.depthwise_weights_, pack(chain.depthwise));
    if (chain.projection) {
      ASSIGN_OR_RETURN(kernel.projection_, AsProduct(chain.projection->convolution,
                                                     &chain.projection->weights, runtime));
    }
    return kernel;
  }

  size_t scratch_bytes() const { return images_.scratch_bytes(); }

  absl::Status operator()(const KernelCall& call) const {
    const float* const image = images_.Fill(call.Input<float>(0), call.scratch, call.pool);
    const int64_t parts = projection_ ? 1 : CeilDiv(channels_, slice_);
    call.pool.RunTasks(static_cast<int>(bands_ * parts), [&](int task) {
      const Band band = {call, image, rows_ * (task / parts) / bands_,
                         rows_ * ((task / parts) + 1) / bands_};
      float* const ring = ThreadScratch(
          ScratchUse::kChain,
          RingSize() + (projection_ ? CeilDiv(rows_, bands_) * width_ * channels_ : 0));
      if (projection_) return RunAndProject(band, ring);
      RunSlice(band, task % parts * slice_, ring,
               call.Output<float>() + (band.begin * width_ * channels_));
    });
    return absl::OkStatus();
  }

 private:
  // Rows of the depthwise layer's result.
  struct Band {
    const KernelCall& call;
    const float* image;
    int64_t begin, end;
  };

  ChainKernel(const ConvolutionChain& chain, int threads)
      : images_(chain.expansion.convolution),
        depth_(DepthOf(chain.expansion.convolution)),
        endings_{chain.expansion.ending, chain.depthwise.ending,
                 chain.projection ? chain.projection->ending : Ending()},
        height_(chain.depthwise.convolution.window.axes[0]),
        taps_(DepthOf(chain.depthwise.convolution)),
        channels_(chain.depthwise.convolution.groups),
        slice_(SliceWidth(chain.depthwise.convolution)),
        wide_width_(WidthOf(chain.expansion.convolution)),
        width_(WidthOf(chain.depthwise.convolution)),
        rows_(RowsOf(chain.depthwise.convolution)) {
    constexpr int64_t kLeastPixels = 40;  // For a product that fills the registers.
    group_ = CeilDiv(kLeastPixels, wide_width_);
    ring_rows_ = group_ * CeilDiv(group_ + RowsUnder(height_) - 1, group_);
    if (!IsPointwise(chain.expansion.convolution)) windows_ = images_.AsMatrix();
    for (const int64_t channels : {slice_, ((channels_ - 1) % slice_) + 1}) {
      Convolution part = chain.depthwise.convolution;
      part.groups = channels;
      depthwise_.emplace_back(part, channels_);
    }
    // A band's input and its result should stay in the second-level cache.
    const int64_t row_bytes = std::max(width_ * channels_, height_.stride * wide_width_ *
                                                               chain.expansion.convolution.inputs) *
                              sizeof(float);
    const int64_t tallest = std::max(SecondLevelCacheBytes() / 3 / row_bytes, kLeastRowsInBand);
    bands_ = CeilDiv(rows_, tallest);
    if (rows_ >= kLeastRowsInBand * threads) bands_ = threads * CeilDiv(bands_, threads);
  }

  int64_t RingSize() const { return ring_rows_ * wide_width_ * slice_; }

  TileEnding EndingOfLayer(int layer, const KernelCall& call) const {
    int first = 0;
    for (int before = 0; before < layer; ++before) first += 1 + endings_[before].count();
    return EndingOf(endings_[layer], call.inputs.subspan(first));
  }

  // The end of the input rows under a row's window, through the batch. With `rows` of 0, its start.
  int64_t InputRow(int64_t row, int64_t rows) const {
    const int64_t y = (row % height_.output * height_.stride) - height_.pad_before + rows;
    return (row / height_.output * height_.input) + std::clamp<int64_t>(y, 0, height_.input);
  }

  // `result` is for the band's first row and the first channel of all.
  void RunSlice(const Band& band, int64_t channel, float* ring, float* result) const {
    const int64_t columns = std::min(slice_, channels_ - channel);
    const ImageRows wide = {ring, wide_width_ * columns, ring_rows_};
    const float* const weights = expansion_weights_.data<float>() + (channel * depth_);
    Strip strip = {
        .columns = columns,
        .a_row = depth_,
        .depth = depth_,
        .b = weights,
        .b_row = columns,
        .c_row = columns,
        .ending = EndingOfLayer(0, band.call).At(channel, 0),
        .upcoming = channel + slice_ < channels_ ? weights + (slice_ * depth_) : nullptr};
    const Depthwise& depthwise = depthwise_[columns == slice_ ? 0 : 1];
    const TileEnding ending = EndingOfLayer(1, band.call).At(channel, 0);
    const int64_t last = InputRow(band.end - 1, RowsUnder(height_));
    int64_t made = InputRow(band.begin, 0);
    for (int64_t row = band.begin; row < band.end; ++row) {
      for (const int64_t needed = InputRow(row, RowsUnder(height_)); made < needed;) {
        const int64_t count = std::min(group_ - (made % group_), last - made);
        strip.c = ring + wide.OffsetOf(made);
        Expand(band.image, made, count, strip);
        made += count;
      }
      depthwise.RunRow(wide, depthwise_weights_.data<float>() + (channel * taps_), row, ending,
                       result + ((row - band.begin) * width_ * channels_) + channel);
    }
  }

  void Expand(const float* image, int64_t first_row, int64_t rows, Strip& strip) const {
    strip.rows = rows * wide_width_;
    strip.a = image;
    if (windows_.tap_offsets.empty()) {
      strip.a += first_row * wide_width_ * depth_;
    } else {
      strip.row_offsets = &windows_.row_offsets[first_row * wide_width_];
      strip.tap_offsets = windows_.tap_offsets.data();
      strip.taps = std::ssize(windows_.tap_offsets);
      strip.depth = depth_ / strip.taps;
    }
    tiles_.multiply(strip);
  }

  void RunAndProject(const Band& band, float* ring) const {
    float* const filtered = ring + RingSize();
    for (int64_t channel = 0; channel < channels_; channel += slice_)
      RunSlice(band, channel, ring, filtered);
    const auto* const weights =
        band.call.Input<float>(3 + endings_[0].count() + endings_[1].count());
    const TiledProduct::Operands operands = {filtered, weights, band.call.Output<float>(),
                                             EndingOfLayer(2, band.call)};
    projection_->RunRows(operands.From(band.begin * (projection_->result_size() / rows_)), 0,
                         (band.end - band.begin) * width_);
  }

  TileKernels tiles_ = HostTiles();
  PaddedImages images_;
  TiledProduct::Left windows_;  // Empty if the expansion is pointwise.
  int64_t depth_;
  std::array<Ending, 3> endings_;
  WindowAxis height_;
  int64_t taps_;
  int64_t channels_;
  int64_t slice_;
  int64_t wide_width_;  // Of the image between the first two layers.
  int64_t width_;
  int64_t rows_;
  int64_t group_;  // So many rows are expanded at once.
  int64_t ring_rows_;
  int64_t bands_;
  Tensor expansion_weights_;
  Tensor depthwise_weights_;
  std::vector<Depthwise> depthwise_;  // For a whole slice, and for the last.
  std::optional<TiledProduct> projection_;
};

}  // namespace

bool ConvolutionChain::Suits(const ConvolutionLayer& expansion, const ConvolutionLayer& depthwise,
                             int threads) {
  constexpr int64_t kDeepest = 640;
  const Convolution& first = expansion.convolution;
  const Convolution& second = depthwise.convolution;
  const int64_t most_tasks =
      CeilDiv(second.groups, SliceWidth(second)) * CeilDiv(RowsOf(second), kLeastRowsInBand);
  return first.groups == 1 && second.groups > 1 && DepthOf(first) <= kDeepest &&
         !expansion.ending.residual && !depthwise.ending.residual &&
         RowsUnder(second.window.axes[0]) <= kLeastRowsInBand + 1 && most_tasks >= threads;
}

bool ConvolutionChain::SuitsProjection(const ConvolutionLayer& projection, int threads) {
  return IsPointwise(projection.convolution) &&
         RowsOf(projection.convolution) >= kLeastRowsInBand * threads;
}

absl::StatusOr<Kernel> MakeConvolutionChain(const ConvolutionChain& chain, const Runtime& runtime) {
  ASSIGN_OR_RETURN(ChainKernel kernel, ChainKernel::Make(chain, runtime));
  const size_t scratch_bytes = kernel.scratch_bytes();
  return Kernel{std::move(kernel), scratch_bytes};
}

}  // namespace graphopt
