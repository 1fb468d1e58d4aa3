// Uncompressed BMP files. As in TensorFlow, a byte of an 8-bit file is a gray, not a palette index.

#include <cstdlib>
#include <cstring>

#include "kernels/codecs/formats.h"

namespace graphopt::codecs {
namespace {

template <typename T>
int64_t FieldAt(std::string_view file, size_t offset) {
  T field;
  std::memcpy(&field, file.data() + offset, sizeof(T));
  return field;
}

// From gray, BGR or BGRA to gray, RGB or RGBA.
void ConvertRow(const uint8_t* from, int64_t stored, int64_t width, int64_t channels, uint8_t* to) {
  for (int64_t x = 0; x < width; ++x, from += stored) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      if (channel == 3) {
        *to++ = stored == 4 ? from[3] : UINT8_MAX;
      } else {
        *to++ = from[stored == 1 ? 0 : 2 - channel];
      }
    }
  }
}

}  // namespace

absl::StatusOr<Tensor> DecodeBmp(std::string_view file, int channels) {
  constexpr size_t kHeaderSize = 32;
  if (channels == 1) return Invalid("channels must be 0, 3 or 4 for a BMP");
  if (file.size() < kHeaderSize) return Invalid("cannot decode the BMP: its header ends too soon");
  const int64_t pixels_start = FieldAt<uint32_t>(file, 10);
  const int64_t width = FieldAt<int32_t>(file, 18);
  const int64_t signed_height = FieldAt<int32_t>(file, 22);  // Positive if the last row is first.
  const int64_t bits = FieldAt<uint16_t>(file, 28);
  if (bits != 8 && bits != 24 && bits != 32) {
    return Invalid("a BMP must have 8, 24 or 32 bits a pixel, but has ", bits);
  }
  const int64_t height = std::abs(signed_height);
  if (width <= 0 || height == 0) return Invalid("a BMP cannot be ", height, " by ", width);
  const int64_t stored = bits / 8;
  const int64_t row_size = ((width * stored) + 3) / 4 * 4;
  const int64_t pixel_bytes = std::ssize(file) - pixels_start;
  if (pixel_bytes % height != 0 || pixel_bytes / height != row_size) {
    return Invalid("cannot decode the BMP: it has ", pixel_bytes, " bytes for ", height,
                   " rows of ", row_size);
  }
  const int64_t wanted = channels == 0 ? stored : channels;
  ASSIGN_OR_RETURN(Tensor image, AllocateImage(DType::kUInt8, {height, width, wanted}));
  const auto* pixels = reinterpret_cast<const uint8_t*>(file.data()) + pixels_start;
  for (int64_t y = 0; y < height; ++y) {
    ConvertRow(pixels + ((signed_height > 0 ? height - 1 - y : y) * row_size), stored, width,
               wanted, image.data<uint8_t>() + (y * width * wanted));
  }
  return image;
}

}  // namespace graphopt::codecs
