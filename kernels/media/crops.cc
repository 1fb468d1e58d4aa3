// CropAndResize and its gradients. A box is [y1, x1, y2, x2], where 0 and 1 are the centres of an
// image's first and last pixel.

#include <algorithm>
#include <cmath>
#include <optional>

#include "graph/status_macros.h"
#include "kernels/media/bands.h"
#include "kernels/media/families.h"
#include "kernels/media/pixels.h"

namespace graphopt::media {
namespace {

// One axis of the images and of the crops. Positions round exactly as TensorFlow's do, because that
// decides whether a pixel on the edge is inside the image.
struct CropAxis {
  // Where a pixel of the crop from `begin` to `end` lies. Nothing if that is outside the image.
  std::optional<Neighbours> Locate(float begin, float end, int64_t pixel) const {
    const auto last = static_cast<float>(size - 1);
    const float position =
        pixels > 1 ? std::fma(begin, last, pixel * Step(end - begin)) : 0.5F * (begin + end) * last;
    if (!(position >= 0 && position <= last)) return std::nullopt;
    return Neighbours::Of(nearest ? std::round(position) : position, size);
  }
  float Step(float extent) const {
    const auto last = static_cast<float>(size - 1);
    return divides_first ? extent * (last / (pixels - 1)) : extent * last / (pixels - 1);
  }
  // How far along its box a pixel of the crop lies, from 0 to 1.
  float Progress(int64_t pixel) const {
    return pixels > 1 ? static_cast<float>(pixel) / (pixels - 1) : 0.5F;
  }

  int64_t size;
  int64_t pixels;
  bool nearest;
  bool divides_first = false;
};

// The pixels of an image around one of a crop.
struct Sample {
  int64_t crop_y, crop_x;
  int64_t crop_offset;      // Offsets count elements from the start of the tensor.
  int64_t image_offset[4];  // Top left, top right, bottom left, bottom right.
  float down, right;
};

class Crops {
 public:
  // Input `boxes` is followed by the index of each box's image.
  Crops(const KernelSetup& setup, int boxes, const Dims& image_dims, const Dims& crop_dims)
      : images(image_dims),
        crops(crop_dims),
        nearest(setup.attrs().String("method") == "nearest"),
        vertical{images.height, crops.height, nearest},
        horizontal{images.width, crops.width, nearest},
        boxes_(boxes) {}

  int32_t ImageOf(const KernelCall& call, int64_t box) const {
    return call.Input<int32_t>(boxes_ + 1)[box];
  }
  int64_t crop_size() const { return crops.height * crops.row_size(); }
  int64_t cost_of_crop() const { return crops.height * crops.width * (10 + (2 * crops.channels)); }

  absl::Status CheckIndices(const KernelCall& call) const {
    for (int64_t box = 0; box < crops.batch; ++box) {
      if (const int32_t image = ImageOf(call, box); image < 0 || image >= images.batch) {
        return absl::OutOfRangeError(absl::StrCat("box_ind[", box, "] is ", image,
                                                  ", but there are ", images.batch, " images"));
      }
    }
    return absl::OkStatus();
  }

  // Calls `visit(sample)` for the pixels of one crop that are inside the image.
  template <typename Visit>
  void ForEachSample(const KernelCall& call, int64_t box, Visit visit) const {
    if (crops.channels == 0) return;  // Empty crops may have any number of pixels.
    const float* corners = call.Input<float>(boxes_) + (4 * box);
    const int64_t top = ImageOf(call, box) * images.height;
    absl::InlinedVector<std::optional<Neighbours>, 64> columns(crops.width);
    for (int64_t x = 0; x < crops.width; ++x) {
      columns[x] = horizontal.Locate(corners[1], corners[3], x);
    }
    for (int64_t y = 0; y < crops.height; ++y) {
      const std::optional<Neighbours> row = vertical.Locate(corners[0], corners[2], y);
      if (!row) continue;
      const int64_t above = (top + row->lower) * images.row_size();
      const int64_t below = (top + row->upper) * images.row_size();
      const int64_t crop_row = ((box * crops.height) + y) * crops.row_size();
      for (int64_t x = 0; x < crops.width; ++x) {
        if (!columns[x]) continue;
        const int64_t left = columns[x]->lower * images.channels;
        const int64_t right = columns[x]->upper * images.channels;
        visit(Sample{y,
                     x,
                     crop_row + (x * crops.channels),
                     {above + left, above + right, below + left, below + right},
                     row->fraction,
                     columns[x]->fraction});
      }
    }
  }

  ImageSizes images;
  ImageSizes crops;
  bool nearest;
  CropAxis vertical;
  CropAxis horizontal;

 private:
  int boxes_;
};

// The channels of a sample's four pixels.
struct Corners {
  // `buffer` has room for four pixels.
  Corners(const FloatReader& reader, const void* images, const Sample& sample, int64_t channels,
          float* buffer)
      : top_left(reader.Read(images, sample.image_offset[0], channels, buffer)),
        top_right(reader.Read(images, sample.image_offset[1], channels, buffer + channels)),
        bottom_left(reader.Read(images, sample.image_offset[2], channels, buffer + (2 * channels))),
        bottom_right(
            reader.Read(images, sample.image_offset[3], channels, buffer + (3 * channels))) {}

  const float *top_left, *top_right, *bottom_left, *bottom_right;
};

void Interpolate(const Corners& at, const Sample& sample, int64_t channels, float* __restrict to) {
  for (int64_t c = 0; c < channels; ++c) {
    to[c] = Blend(Blend(at.top_left[c], at.top_right[c], sample.right),
                  Blend(at.bottom_left[c], at.bottom_right[c], sample.right), sample.down);
  }
}

absl::StatusOr<Kernel> CropKernel(KernelSetup& setup) {
  if (!IsPixelType(setup.dtype(0))) return setup.Unsupported(setup.dtype(0));
  const Crops op(setup, 1, setup.dims(0), setup.output_dims());
  const int64_t channels = op.crops.channels;
  const Bands<float> bands(setup, op.crops.batch, op.cost_of_crop(), 4 * channels);
  const FloatReader reader(setup.dtype(0));
  const float outside = setup.attrs().Float("extrapolation_value");
  auto run = [=](const KernelCall& call) {
    RETURN_IF_ERROR(op.CheckIndices(call));
    const std::span boxes(call.Input<float>(1), 4 * op.crops.batch);
    if (!std::ranges::all_of(boxes, [](float corner) { return std::isfinite(corner); })) {
      return Invalid("boxes must be finite");
    }
    bands.Run(call, [&](int64_t begin, int64_t end, float* buffer) {
      for (int64_t box = begin; box < end; ++box) {
        std::fill_n(call.Output<float>() + (box * op.crop_size()), op.crop_size(), outside);
        op.ForEachSample(call, box, [&](const Sample& sample) {
          const Corners corners(reader, call.inputs[0], sample, channels, buffer);
          float* to = call.Output<float>() + sample.crop_offset;
          if (op.nearest) {
            std::copy_n(corners.top_left, channels, to);
          } else {
            Interpolate(corners, sample, channels, to);
          }
        });
      }
    });
    return absl::OkStatus();
  };
  return Kernel{run, bands.scratch_bytes()};
}

void Spread(const Crops& op, const Sample& sample, const float* grads, float* sums) {
  const float* from = grads + sample.crop_offset;
  for (int corner = 0; corner < (op.nearest ? 1 : 4); ++corner) {
    const float vertical = corner < 2 ? 1 - sample.down : sample.down;
    const float horizontal = corner % 2 == 0 ? 1 - sample.right : sample.right;
    float* to = sums + sample.image_offset[corner];
    for (int64_t c = 0; c < op.crops.channels; ++c) to[c] += horizontal * (vertical * from[c]);
  }
}

// Crops overlap, so each image is the work of one thread.
absl::StatusOr<Kernel> GradImageKernel(KernelSetup& setup) {
  const DType dtype = setup.output_dtype();
  if (!IsFloating(dtype)) return setup.Unsupported(dtype);
  const Crops op(setup, 1, setup.output_dims(), setup.dims(0));
  const int64_t size = op.images.height * op.images.row_size();
  auto run = [=](const KernelCall& call) {
    RETURN_IF_ERROR(op.CheckIndices(call));
    auto* sums = static_cast<float*>(dtype == DType::kFloat ? call.outputs[0] : call.scratch);
    const int64_t cost = size + (op.cost_of_crop() * op.crops.batch / op.images.batch);
    call.pool.ParallelFor(op.images.batch, cost, [&](int64_t begin, int64_t end) {
      std::fill(sums + (begin * size), sums + (end * size), 0.0F);
      for (int64_t box = 0; box < op.crops.batch; ++box) {
        if (op.ImageOf(call, box) < begin || op.ImageOf(call, box) >= end) continue;
        op.ForEachSample(call, box, [&](const Sample& sample) {
          Spread(op, sample, call.Input<float>(0), sums);
        });
      }
      if (dtype == DType::kFloat) return;
      WriteFloats(sums + (begin * size), (end - begin) * size, dtype, call.outputs[0],
                  begin * size);
    });
    return absl::OkStatus();
  };
  return Kernel{run, dtype == DType::kFloat ? 0 : op.images.batch * size * sizeof(float)};
}

// Adds what one sample contributes to the gradient of its box.
void AddBoxGradient(const Crops& op, const Sample& sample, const Corners& at, const float* grads,
                    float* box) {
  float by_y = 0;
  float by_x = 0;
  for (int64_t c = 0; c < op.crops.channels; ++c) {
    const float grad = grads[sample.crop_offset + c];
    by_y += grad * Blend(at.bottom_left[c] - at.top_left[c], at.bottom_right[c] - at.top_right[c],
                         sample.right);
    by_x += grad * Blend(at.top_right[c] - at.top_left[c], at.bottom_right[c] - at.bottom_left[c],
                         sample.down);
  }
  auto share = [](const CropAxis& axis, int64_t pixel, float slope, float& begin, float& end) {
    begin += slope * (axis.size - 1) * (1 - axis.Progress(pixel));
    end += slope * (axis.size - 1) * axis.Progress(pixel);
  };
  share(op.vertical, sample.crop_y, by_y, box[0], box[2]);
  share(op.horizontal, sample.crop_x, by_x, box[1], box[3]);
}

absl::StatusOr<Kernel> GradBoxesKernel(KernelSetup& setup) {
  if (!IsPixelType(setup.dtype(1))) return setup.Unsupported(setup.dtype(1));
  Crops op(setup, 2, setup.dims(1), setup.dims(0));
  op.vertical.divides_first = op.horizontal.divides_first = true;
  const Bands<float> bands(setup, op.crops.batch, op.cost_of_crop(), 4 * op.crops.channels);
  auto run = [=, reader = FloatReader(setup.dtype(1))](const KernelCall& call) {
    RETURN_IF_ERROR(op.CheckIndices(call));
    bands.Run(call, [&](int64_t begin, int64_t end, float* buffer) {
      for (int64_t box = begin; box < end; ++box) {
        float sums[4] = {};
        op.ForEachSample(call, box, [&](const Sample& sample) {
          const Corners corners(reader, call.inputs[1], sample, op.crops.channels, buffer);
          AddBoxGradient(op, sample, corners, call.Input<float>(0), sums);
        });
        std::ranges::copy(sums, call.Output<float>() + (4 * box));
      }
    });
    return absl::OkStatus();
  };
  return Kernel{run, bands.scratch_bytes()};
}

}  // namespace

void AddCropKernels(KernelRegistry& registry) {
  registry.insert({{"CropAndResize", CropKernel},
                   {"CropAndResizeGradBoxes", GradBoxesKernel},
                   {"CropAndResizeGradImage", GradImageKernel}});
}

}  // namespace graphopt::media
