#ifndef KERNELS_CODECS_FORMATS_H_
#define KERNELS_CODECS_FORMATS_H_

// Decoders of image files. Each gives u8[height, width, channels] unless it says otherwise.
// `channels` is 1, 3 or 4, or 0 for those of the file.

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "graph/tensor.h"

namespace graphopt::codecs {

// A few bytes of header can claim any size, so images have a lower limit than other tensors.
inline absl::StatusOr<Tensor> AllocateImage(DType dtype, const Dims& dims) {
  constexpr int64_t kSampleLimit = int64_t{1} << 29;
  if (!CheckedByteSize(dtype, dims).ok() || ElementCount(dims) >= kSampleLimit) {
    return Invalid("the image is ", Describe(dtype, dims), ", which has 2^29 samples or more");
  }
  return Tensor::Allocate(dtype, dims);
}

struct CropWindow {
  int64_t top, left, height, width;
};

struct JpegOptions {
  int channels = 0;
  int ratio = 1;  // By which both sides shrink.
  bool fancy_upscaling = true;
  bool accurate_dct = false;
  bool recover_truncated = false;
  float acceptable_fraction = 1;   // Of the rows that must be there. The others are black.
  std::optional<CropWindow> crop;  // Of the shrunken image. Its sizes are positive.
};

absl::StatusOr<Tensor> DecodeJpeg(std::string_view file, const JpegOptions& options);
// Height, width and channels, from the header alone.
absl::StatusOr<Dims> JpegShape(std::string_view file);

// Gives u16 if `wide`.
absl::StatusOr<Tensor> DecodePng(std::string_view file, int channels, bool wide);

// Gives u8[frames, height, width, 3].
absl::StatusOr<Tensor> DecodeGif(std::string_view file, bool first_frame_only);

absl::StatusOr<Tensor> DecodeBmp(std::string_view file, int channels);

}  // namespace graphopt::codecs

#endif  // KERNELS_CODECS_FORMATS_H_
