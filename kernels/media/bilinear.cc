// ResizeBilinear. Each row of the image that is needed is stretched to the new width once, and the
// rows of the result are blends of two such.

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/cpu/loops.h"
#include "kernels/media/bands.h"
#include "kernels/media/families.h"
#include "kernels/media/pixels.h"

namespace graphopt::media {
namespace {

constexpr int64_t kQuadLanes = 4;
using Quad [[gnu::vector_size(kQuadLanes * sizeof(float))]] = float;

Quad LoadQuad(const float* from) {
  Quad quad;
  std::memcpy(&quad, from, sizeof(quad));
  return quad;
}

// For few channels: whole quads, of which the last reads and writes into the pixels that follow.
void StretchByQuads(const float* from, std::span<const Neighbours> columns, int64_t channels,
                    float* to) {
  for (const Neighbours column : columns) {
    for (int64_t c = 0; c < channels; c += kQuadLanes) {
      const Quad quad = Blend(LoadQuad(from + (column.lower * channels) + c),
                              LoadQuad(from + (column.upper * channels) + c), column.fraction);
      std::memcpy(to + c, &quad, sizeof(quad));
    }
    to += channels;
  }
}

void BlendRuns(const float* lower, const float* upper, float fraction, int64_t count,
               float* __restrict to) {
  for (int64_t i = 0; i < count; ++i) to[i] = Blend(lower[i], upper[i], fraction);
}

GRAPHOPT_WIDE_VECTORS void Stretch(const float* from, std::span<const Neighbours> columns,
                                   int64_t channels, float* __restrict to) {
  if (channels == 1) {
    for (const Neighbours& column : columns) {
      *to++ = Blend(from[column.lower], from[column.upper], column.fraction);
    }
    return;
  }
  for (const Neighbours column : columns) {
    BlendRuns(from + (column.lower * channels), from + (column.upper * channels), column.fraction,
              channels, to);
    to += channels;
  }
}

GRAPHOPT_WIDE_VECTORS void BlendRows(const float* lower, const float* upper, float fraction,
                                     int64_t count, float* to) {
  BlendRuns(lower, upper, fraction, count, to);
}

std::vector<Neighbours> NeighboursAlong(const ResizedAxis& axis) {
  std::vector<Neighbours> all(axis.resized);
  for (int64_t i = 0; i < axis.resized; ++i) {
    all[i] = Neighbours::Of(axis.PositionOf(i), axis.original);
  }
  return all;
}

class Bilinear {
 public:
  explicit Bilinear(const KernelSetup& setup)
      : from_(setup.dims(0)),
        to_(setup.output_dims()),
        reader_(setup.dtype(0)),
        rows_(NeighboursAlong({setup.attrs(), from_.height, to_.height})),
        columns_(NeighboursAlong({setup.attrs(), from_.width, to_.width})),
        stretched_size_(AlignedSize((to_.row_size() + kQuadLanes) * sizeof(float)) / sizeof(float)),
        bands_(setup, to_.rows(), 20 + to_.row_size(), (2 * stretched_size_) + from_.row_size()) {
    if (from_.channels == 1 || from_.channels >= 16) return;
    const int64_t reach = CeilDiv(from_.channels, kQuadLanes) * kQuadLanes;
    quad_columns_ = std::ranges::count_if(columns_, [&](Neighbours column) {
      return (column.upper * from_.channels) + reach <= from_.row_size();
    });
  }

  size_t scratch_bytes() const { return bands_.scratch_bytes(); }

  absl::Status operator()(const KernelCall& call) const {
    bands_.Run(call, [&](int64_t begin, int64_t end, float* memory) {
      ResizeRows(call.inputs[0], begin, end, memory, call.Output<float>());
    });
    return absl::OkStatus();
  }

 private:
  struct StretchedRow {
    float* values;
    int64_t row = -1;
  };

  void Load(const void* images, int64_t row, float* buffer, StretchedRow& into) const {
    if (std::exchange(into.row, row) == row) return;
    const float* from = reader_.Read(images, row * from_.row_size(), from_.row_size(), buffer);
    const std::span columns(columns_);
    StretchByQuads(from, columns.first(quad_columns_), from_.channels, into.values);
    Stretch(from, columns.subspan(quad_columns_), from_.channels,
            into.values + (quad_columns_ * from_.channels));
  }

  void ResizeRows(const void* images, int64_t begin, int64_t end, float* memory, float* to) const {
    StretchedRow lower{memory};
    StretchedRow upper{memory + stretched_size_};
    float* buffer = memory + (2 * stretched_size_);
    for (int64_t row = begin; row < end; ++row) {
      const Neighbours y = rows_[row % to_.height];
      const int64_t top = row / to_.height * from_.height;
      if (upper.row == top + y.lower) std::swap(lower, upper);
      Load(images, top + y.lower, buffer, lower);
      if (y.upper != y.lower) Load(images, top + y.upper, buffer, upper);
      BlendRows(lower.values, (y.upper != y.lower ? upper : lower).values, y.fraction,
                to_.row_size(), to + (row * to_.row_size()));
    }
  }

  ImageSizes from_;
  ImageSizes to_;
  FloatReader reader_;
  std::vector<Neighbours> rows_;
  std::vector<Neighbours> columns_;
  int64_t quad_columns_ = 0;  // The first columns, whose quads stay within the image's row.
  int64_t stretched_size_;
  Bands<float> bands_;
};

// Blending a pixel with itself would turn an infinity into NaN.
Kernel ConversionKernel(const KernelSetup& setup) {
  return {[reader = FloatReader(setup.dtype(0)),
           count = ElementCount(setup.dims(0))](const KernelCall& call) {
    call.pool.ParallelFor(count, 1, [&](int64_t begin, int64_t end) {
      float* to = call.Output<float>() + begin;
      const float* from = reader.Read(call.inputs[0], begin, end - begin, to);
      if (from != to) std::copy_n(from, end - begin, to);
    });
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> BilinearKernel(KernelSetup& setup) {
  if (!IsPixelType(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  if (setup.dims(0) == setup.output_dims()) return ConversionKernel(setup);
  Bilinear bilinear(setup);
  const size_t scratch_bytes = bilinear.scratch_bytes();
  return Kernel{std::move(bilinear), scratch_bytes};
}

}  // namespace

void AddBilinearKernel(KernelRegistry& registry) {
  registry.emplace("ResizeBilinear", BilinearKernel);
}

}  // namespace graphopt::media
