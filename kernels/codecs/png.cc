// PNG files, through libpng.

#include <png.h>

#include "kernels/codecs/error_trap.h"
#include "kernels/codecs/formats.h"

namespace graphopt::codecs {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view file) : unread_(file) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  // Gives u16 only if `wide` and the file has 16 bits.
  absl::StatusOr<Tensor> Read(int channels, bool wide) {
    RETURN_IF_ERROR(trap_.Run([&] {
      ReadHeader();
      if (channels == 0) channels = OwnChannels();
      ConvertAlpha(channels % 2 == 0);
      ConvertColors(channels >= 3);
      wide = wide && png_get_bit_depth(png_, info_) == 16;
      (wide ? png_set_swap : png_set_strip_16)(png_);
      passes_ = png_set_interlace_handling(png_);
    }));
    const Dims dims = {png_get_image_height(png_, info_), png_get_image_width(png_, info_),
                       channels};
    ASSIGN_OR_RETURN(Tensor image, AllocateImage(wide ? DType::kUInt16 : DType::kUInt8, dims));
    RETURN_IF_ERROR(trap_.Run([&] { ReadRows(image); }));
    return image;
  }

 private:
  static void OnError(png_structp png, png_const_charp reason) {
    static_cast<ErrorTrap*>(png_get_error_ptr(png))->Fail(reason);
  }

  static void ReadBytes(png_structp png, png_bytep to, size_t count) {
    std::string_view& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > unread.size()) png_error(png, "the file ends too soon");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(to), count));
  }

  void ReadHeader() {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &trap_, OnError,
                                  [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) trap_.Fail("libpng could not start");
    png_set_read_fn(png_, &unread_, ReadBytes);
    png_read_info(png_, info_);
  }

  bool Has(int color_mask) const { return (png_get_color_type(png_, info_) & color_mask) != 0; }
  bool HasTransparentColors() const { return png_get_valid(png_, info_, PNG_INFO_tRNS) != 0; }

  int OwnChannels() const {
    if (!Has(PNG_COLOR_MASK_PALETTE)) return png_get_channels(png_, info_);
    return HasTransparentColors() ? 4 : 3;
  }

  void ConvertAlpha(bool wanted) {
    if (!wanted) {
      if (Has(PNG_COLOR_MASK_ALPHA) || HasTransparentColors()) png_set_strip_alpha(png_);
    } else if (HasTransparentColors()) {
      png_set_tRNS_to_alpha(png_);
    } else if (!Has(PNG_COLOR_MASK_ALPHA)) {
      // As in TensorFlow, this is the largest sample of the file: under 255 if that has few bits.
      png_set_add_alpha(png_, (1 << png_get_bit_depth(png_, info_)) - 1, PNG_FILLER_AFTER);
    }
  }

  void ConvertColors(bool wanted) {
    constexpr double kRedWeight = 0.299;
    constexpr double kGreenWeight = 0.587;
    if (Has(PNG_COLOR_MASK_PALETTE)) png_set_palette_to_rgb(png_);
    if (Has(PNG_COLOR_MASK_COLOR)) {
      if (!wanted) png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, kRedWeight, kGreenWeight);
    } else {
      if (png_get_bit_depth(png_, info_) < 8) png_set_expand_gray_1_2_4_to_8(png_);
      if (wanted) png_set_gray_to_rgb(png_);
    }
  }

  void ReadRows(const Tensor& image) {
    const int64_t height = image.dims()[0];
    const size_t row_size = image.byte_size() / height;
    png_read_update_info(png_, info_);
    if (png_get_rowbytes(png_, info_) != row_size) trap_.Fail("its colors cannot be converted");
    for (int pass = 0; pass < passes_; ++pass) {
      for (int64_t row = 0; row < height; ++row) {
        png_read_row(png_, image.data<uint8_t>() + (row * row_size), nullptr);
      }
    }
    png_read_end(png_, nullptr);
  }

  std::string_view unread_;
  ErrorTrap trap_{"decode the PNG"};
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  int passes_ = 1;
};

}  // namespace

absl::StatusOr<Tensor> DecodePng(std::string_view file, int channels, bool wide) {
  ASSIGN_OR_RETURN(Tensor image, PngReader(file).Read(channels, wide));
  if (!wide || image.dtype() == DType::kUInt16) return image;
  ASSIGN_OR_RETURN(Tensor widened, AllocateImage(DType::kUInt16, image.dims()));
  auto* next = widened.data<uint16_t>();
  for (const uint8_t sample : image.flat<uint8_t>()) *next++ = sample * 0x101;
  return widened;
}

}  // namespace graphopt::codecs
