#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/layers/dense_convolution.h"
#include "kernels/layers/depthwise.h"
#include "kernels/layers/layer.h"
#include "kernels/layers/tiled_convolution.h"
#include "kernels/layers/tiled_product.h"

namespace graphopt {
namespace {

struct Link {
  int64_t row_size() const { return width * channels; }

  WindowAxis height;
  int64_t input_row;
  int64_t width;
  int64_t channels;
  Ending ending;
  int first_input;  // Where the kernel's inputs would start if they had this layer's image.
  bool is_pointwise;
  std::optional<TiledProduct> product;  // Or else the next.
  std::optional<Depthwise> depthwise;
  // Its last rows, for the next layer, in a worker's scratch memory.
  int64_t ring_offset = 0;
  int64_t ring_rows = 0;
};

// One thread's way down a band of the last layer's rows. A layer makes a row when the next asks.
class BandRunner {
 public:
  BandRunner(std::span<const Link> links, const KernelCall& call, const float* image, float* rings)
      : links_(links), call_(call), image_(image), rings_(rings), next_rows_(links.size()) {}

  void MakeRow(size_t index, int64_t row) {
    const Link& link = links_[index];
    const ImageRows input = index == 0 ? ImageRows{image_, link.input_row} : Gather(index, row);
    const auto operands = call_.inputs.subspan(link.first_input);
    const auto* const filter = static_cast<const float*>(operands[1]);
    const TileEnding ending = EndingOf(link.ending, operands).At(0, row * link.row_size());
    float* const result =
        index + 1 == links_.size()
            ? call_.Output<float>() + (row * link.row_size())
            : rings_ + link.ring_offset + (row % link.ring_rows * link.row_size());
    if (link.depthwise) {
      link.depthwise->RunRow(input, filter, row, ending, result);
    } else if (link.product) {
      link.product->RunRows(
          {input.data + (link.is_pointwise ? input.OffsetOf(row) : 0), filter, result, ending},
          link.is_pointwise ? 0 : row * link.width, link.width);
    }
  }

 private:
  // Has the layer before make what is still missing under the window of this row.
  ImageRows Gather(size_t index, int64_t row) {
    const WindowAxis& axis = links_[index].height;
    const int64_t image_top = row / axis.output * axis.input;
    const int64_t start = (row % axis.output * axis.stride) - axis.pad_before;
    const Link& source = links_[index - 1];
    const int64_t end = image_top + std::min(start + source.ring_rows, axis.input);
    int64_t& next = next_rows_[index - 1];
    for (next = std::max(next, image_top + std::clamp<int64_t>(start, 0, axis.input)); next < end;
         ++next) {
      MakeRow(index - 1, next);
    }
    return {rings_ + source.ring_offset, source.row_size(), source.ring_rows};
  }

  std::span<const Link> links_;
  const KernelCall& call_;
  const float* image_;
  float* rings_;
  absl::InlinedVector<int64_t, 16> next_rows_;
};

struct Chain {
  absl::Status operator()(const KernelCall& call) const {
    auto* const rings = static_cast<float*>(call.scratch);
    const float* image = call.Input<float>(0);
    if (padded) image = padded->Fill(image, rings + (bands * rings_size), call.pool);
    call.pool.RunTasks(bands, [&](int band) {
      BandRunner runner(links, call, image, rings + (band * rings_size));
      for (int64_t row = rows * band / bands; row < rows * (band + 1) / bands; ++row) {
        runner.MakeRow(links.size() - 1, row);
      }
    });
    return absl::OkStatus();
  }

  std::vector<Link> links;
  std::optional<PaddedImages> padded;
  int64_t rows = 0;
  int bands = 1;  // Each makes the rows at its edge anew, so they are few.
  int64_t rings_size = 0;
};

absl::StatusOr<Link> LinkOf(const ConvolutionLayer& layer, int first_input,
                            const Runtime& runtime) {
  const Convolution& conv = layer.convolution;
  const WindowAxis& across = conv.window.axes[1];
  Link link = {conv.window.axes[0], across.input * conv.groups * conv.inputs,
               across.output,       conv.groups * conv.outputs,
               layer.ending,        first_input,
               IsPointwise(conv)};
  if (conv.groups > 1) {
    link.depthwise.emplace(conv);
  } else {
    ASSIGN_OR_RETURN(link.product, AsProduct(conv, &layer.weights, runtime));
  }
  return link;
}

}  // namespace

bool CanStartChain(const Convolution& convolution) { return SuitsTiles(convolution); }

bool CanContinueChain(const Convolution& convolution) {
  return SuitsTiles(convolution) && (convolution.groups > 1 || IsPointwise(convolution));
}

absl::StatusOr<Kernel> MakeConvolutionChain(std::span<const ConvolutionLayer> layers,
                                            const Runtime& runtime) {
  Chain chain;
  int first_input = 0;
  for (const ConvolutionLayer& layer : layers) {
    ASSIGN_OR_RETURN(Link link, LinkOf(layer, first_input, runtime));
    first_input += 1 + layer.ending.count();
    if (!chain.links.empty()) {
      Link& source = chain.links.back();
      source.ring_offset = chain.rings_size;
      source.ring_rows = ((link.height.size - 1) * link.height.dilation) + 1;
      chain.rings_size +=
          AlignedSize(source.ring_rows * source.row_size() * sizeof(float)) / sizeof(float);
    }
    chain.links.push_back(std::move(link));
  }
  const Convolution& first = layers.front().convolution;
  if (first.groups == 1) chain.padded.emplace(first);
  chain.rows = first.batch * chain.links.back().height.output;
  chain.bands = static_cast<int>(std::min<int64_t>(runtime.pool.size(), chain.rows));
  const size_t scratch_bytes = (chain.bands * chain.rings_size * sizeof(float)) +
                               (chain.padded ? chain.padded->scratch_bytes() : 0);
  return Kernel{std::move(chain), scratch_bytes};
}

}  // namespace graphopt
