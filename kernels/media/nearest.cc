// ResizeNearestNeighbor and its gradient.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/cpu/rows.h"
#include "kernels/media/families.h"
#include "kernels/media/pixels.h"

namespace graphopt::media {
namespace {

// For each resized pixel, the original one that it repeats.
std::vector<int32_t> NearestAlong(const ResizedAxis& axis) {
  std::vector<int32_t> nearest(axis.resized);
  for (int64_t i = 0; i < axis.resized; ++i) {
    const float position =
        (static_cast<float>(i) + (axis.half_pixel_centers ? 0.5F : 0)) * axis.step;
    const auto pixel = static_cast<int64_t>(axis.align_corners ? std::round(position) : position);
    nearest[i] = static_cast<int32_t>(std::min(pixel, axis.original - 1));
  }
  return nearest;
}

struct NearestPixels {
  NearestPixels(const AttrMap& attrs, const Dims& original_dims, const Dims& resized_dims)
      : original(original_dims),
        resized(resized_dims),
        rows(NearestAlong({attrs, original.height, resized.height})),
        columns(NearestAlong({attrs, original.width, resized.width})) {}

  // Rows count through the whole batch.
  int64_t OriginalRow(int64_t row) const {
    return (row / resized.height * original.height) + rows[row % resized.height];
  }

  ImageSizes original;
  ImageSizes resized;
  std::vector<int32_t> rows;
  std::vector<int32_t> columns;
};

using PixelPicker = void (*)(const char* from, std::span<const int32_t> columns, size_t bytes,
                             char* to);

// A `fixed_bytes` other than 0 replaces the call of memcpy by a move or two.
template <size_t fixed_bytes>
void PickPixels(const char* from, std::span<const int32_t> columns, size_t bytes, char* to) {
  if (fixed_bytes != 0) bytes = fixed_bytes;
  for (const int32_t column : columns) {
    std::memcpy(to, from + (column * bytes), bytes);
    to += bytes;
  }
}

template <size_t... common_bytes>
PixelPicker PickerAmong(size_t bytes) {
  PixelPicker picker = PickPixels<0>;
  ((picker = bytes == common_bytes ? PickPixels<common_bytes> : picker), ...);
  return picker;
}

absl::StatusOr<Kernel> NearestKernel(KernelSetup& setup) {
  if (!IsPixelType(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  const size_t bytes = setup.dims(0)[3] * SizeOf(setup.dtype(0));
  return Kernel{[pixels = NearestPixels(setup.attrs(), setup.dims(0), setup.output_dims()), bytes,
                 pick = PickerAmong<1, 2, 3, 4, 8, 12, 16, 32, 64>(bytes)](const KernelCall& call) {
    const int64_t row_bytes = pixels.resized.width * bytes;
    const int64_t cost = 10 + pixels.resized.width + (row_bytes / 16);
    call.pool.ParallelFor(pixels.resized.rows(), cost, [&](int64_t begin, int64_t end) {
      char* to = call.Output<char>() + (begin * row_bytes);
      for (int64_t row = begin, previous = -1; row < end; ++row, to += row_bytes) {
        const int64_t source = pixels.OriginalRow(row);
        if (std::exchange(previous, source) == source) {
          std::memcpy(to, to - row_bytes, row_bytes);
        } else {
          pick(call.Input<char>(0) + (source * pixels.original.width * bytes), pixels.columns,
               bytes, to);
        }
      }
    });
    return absl::OkStatus();
  }};
}

absl::StatusOr<Kernel> NearestGradKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (!IsPixelType(dtype)) return setup.Unsupported(dtype);
  return Kernel{[pixels = NearestPixels(setup.attrs(), setup.output_dims(), setup.dims(0)), dtype,
                 add = RowUpdateFor(dtype, RowOp::kAdd)](const KernelCall& call) {
    const ImageSizes& from = pixels.resized;
    const ImageSizes& to = pixels.original;
    const RowLayout layout(dtype, to.channels);
    const int64_t cost = from.height * from.width * (5 + to.channels);
    call.pool.ParallelFor(to.batch, cost, [&](int64_t begin, int64_t end) {
      ZeroRow(dtype, layout.At(call.outputs[0], begin * to.height * to.width),
              (end - begin) * to.height * to.row_size());
      for (int64_t row = begin * from.height; row < end * from.height; ++row) {
        void* sums = layout.At(call.outputs[0], pixels.OriginalRow(row) * to.width);
        for (int64_t x = 0; x < from.width; ++x) {
          add(layout.At(call.inputs[0], (row * from.width) + x), layout.At(sums, pixels.columns[x]),
              to.channels);
        }
      }
    });
    return absl::OkStatus();
  }};
}

}  // namespace

void AddNearestKernels(KernelRegistry& registry) {
  registry.insert(
      {{"ResizeNearestNeighbor", NearestKernel}, {"ResizeNearestNeighborGrad", NearestGradKernel}});
}

}  // namespace graphopt::media
