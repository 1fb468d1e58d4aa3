#ifndef KERNELS_MEDIA_PIXELS_H_
#define KERNELS_MEDIA_PIXELS_H_

// What the kernels that sample images share. They compute in f32, whatever the dtype.

#include <cstdint>

#include "graph/attr.h"
#include "graph/tensor.h"

namespace graphopt::media {

struct ImageSizes {
  explicit ImageSizes(const Dims& dims)
      : batch(dims[0]), height(dims[1]), width(dims[2]), channels(dims[3]) {}

  int64_t rows() const { return batch * height; }
  int64_t row_size() const { return width * channels; }

  int64_t batch, height, width, channels;
};

inline bool IsPixelType(DType dtype) { return IsFloating(dtype) || IsInteger(dtype); }

// Reads runs of elements of a pixel type as floats.
class FloatReader {
 public:
  explicit FloatReader(DType dtype);

  // The elements themselves if they are floats, or else their copy in `buffer`.
  const float* Read(const void* elements, int64_t first, int64_t count, float* buffer) const {
    if (convert_ == nullptr) return static_cast<const float*>(elements) + first;
    convert_(elements, first, count, buffer);
    return buffer;
  }

 private:
  void (*convert_)(const void*, int64_t, int64_t, float*) = nullptr;
};

// Stores floats as the elements from `first` on of a floating dtype.
void WriteFloats(const float* from, int64_t count, DType dtype, void* elements, int64_t first);

// Where the pixels of a resized axis lie on the original one.
struct ResizedAxis {
  ResizedAxis(const AttrMap& attrs, int64_t original, int64_t resized);

  // In units of original pixels, whose centres are the whole numbers.
  float PositionOf(int64_t pixel) const {
    const auto index = static_cast<float>(pixel);
    return half_pixel_centers ? ((index + 0.5F) * step) - 0.5F : index * step;
  }

  int64_t original;
  int64_t resized;
  bool align_corners;
  bool half_pixel_centers;
  float step;
};

// The two pixels around a position, both within an axis of `size`, and the share of the upper one.
struct Neighbours {
  static Neighbours Of(float position, int64_t size);

  int32_t lower;
  int32_t upper;
  float fraction;
};

// Rounds as TensorFlow does, unlike std::lerp.
template <typename T>
T Blend(T lower, T upper, float fraction) {
  return lower + ((upper - lower) * fraction);
}

}  // namespace graphopt::media

#endif  // KERNELS_MEDIA_PIXELS_H_
