#ifndef KERNELS_MEDIA_AXIS_FILTER_H_
#define KERNELS_MEDIA_AXIS_FILTER_H_

// Ways to resample one axis of an image, each as a sparse matrix.

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/media/pixels.h"

namespace graphopt::media {

struct Tap {
  int32_t source;
  float weight;
};

// Makes each pixel a weighted sum of source pixels.
class AxisFilter {
 public:
  explicit AxisFilter(int64_t sources) : sources_(sources) {}

  // A source beyond an end of the axis stands for the one at that end.
  void AddTap(int64_t source, float weight);
  // Scales the weights of the unfinished pixel so that they sum to 1.
  void Normalize();
  void FinishPixel() { starts_.push_back(taps_.size()); }

  std::span<const Tap> TapsOf(int64_t pixel) const {
    return {taps_.data() + starts_[pixel], taps_.data() + starts_[pixel + 1]};
  }
  // The filter that carries gradients back to the sources.
  AxisFilter Transposed() const;

 private:
  int64_t sources_;
  std::vector<Tap> taps_;
  std::vector<size_t> starts_{0};
};

AxisFilter AreaFilter(const ResizedAxis& axis);
AxisFilter CubicFilter(const ResizedAxis& axis);
AxisFilter LinearFilter(const ResizedAxis& axis);

// A `kernel_type` of ScaleAndTranslate.
struct SamplingWindow {
  static absl::StatusOr<SamplingWindow> Named(std::string_view name);

  float radius;
  float (*weight)(float distance);
};

// Source position p lands at p * scale + translation. `scale` is positive.
struct Placement {
  int64_t sources;
  int64_t pixels;
  float scale;
  float translation;
};

AxisFilter WindowFilter(SamplingWindow window, bool antialias, const Placement& placement);

}  // namespace graphopt::media

#endif  // KERNELS_MEDIA_AXIS_FILTER_H_
