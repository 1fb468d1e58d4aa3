#include "kernels/media/pixels.h"

#include <algorithm>
#include <cmath>

namespace graphopt::media {
namespace {

template <typename T>
void ToFloats(const void* elements, int64_t first, int64_t count, float* __restrict to) {
  const T* from = static_cast<const T*>(elements) + first;
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
}

}  // namespace

FloatReader::FloatReader(DType dtype) {
  if (dtype != DType::kFloat) VisitReal(dtype, [&]<typename T>() { convert_ = ToFloats<T>; });
}

void WriteFloats(const float* from, int64_t count, DType dtype, void* elements, int64_t first) {
  VisitAmong<float, double, Half, BFloat16>(dtype, [&]<typename T>() {
    std::transform(from, from + count, static_cast<T*>(elements) + first,
                   [](float value) { return static_cast<T>(value); });
  });
}

ResizedAxis::ResizedAxis(const AttrMap& attrs, int64_t original, int64_t resized)
    : original(original),
      resized(resized),
      align_corners(attrs.Bool("align_corners")),
      half_pixel_centers(attrs.Bool("half_pixel_centers")) {
  const int64_t corner = align_corners && original > 1 && resized > 1 ? 1 : 0;
  step = static_cast<float>(original - corner) / static_cast<float>(resized - corner);
}

Neighbours Neighbours::Of(float position, int64_t size) {
  auto within = [size](float pixel) {
    return static_cast<int32_t>(std::clamp<int64_t>(static_cast<int64_t>(pixel), 0, size - 1));
  };
  const float below = std::floor(position);
  return {within(below), within(std::ceil(position)), position - below};
}

}  // namespace graphopt::media
