// EncodePng and EncodeJpeg, through libpng and libjpeg-turbo.

#include <png.h>

#include <array>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include "kernels/codecs/error_trap.h"
#include "kernels/codecs/kernels.h"
#include "kernels/tensor_factories.h"

// It needs <cstdio> before it.
#include <jpeglib.h>

namespace graphopt::codecs {
namespace {

// One of the images in the last three axes of a tensor.
struct Image {
  Image(const Tensor& images, int64_t index)
      : height(images.dims().end()[-3]),
        width(images.dims().end()[-2]),
        channels(static_cast<int>(images.dims().back())),
        sample_bytes(static_cast<int>(SizeOf(images.dtype()))),
        samples(images.data<uint8_t>() + (index * height * row_bytes())) {}

  int64_t row_bytes() const { return width * channels * sample_bytes; }
  uint8_t* Row(int64_t row) const { return samples + (row * row_bytes()); }

  int64_t height, width;
  int channels, sample_bytes;
  uint8_t* samples;
};

class PngWriter {
 public:
  PngWriter() = default;
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }

  absl::StatusOr<std::string> Write(const Image& image, int compression) {
    RETURN_IF_ERROR(trap_.Run([&] {
      WriteHeader(image, compression);
      if (image.sample_bytes == 2) png_set_swap(png_);
      for (int64_t row = 0; row < image.height; ++row) png_write_row(png_, image.Row(row));
      png_write_end(png_, nullptr);
    }));
    return std::move(file_);
  }

 private:
  static void OnError(png_structp png, png_const_charp reason) {
    static_cast<ErrorTrap*>(png_get_error_ptr(png))->Fail(reason);
  }

  static void Append(png_structp png, png_bytep bytes, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), count);
  }

  void WriteHeader(const Image& image, int compression) {
    png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, &trap_, OnError,
                                   [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) trap_.Fail("libpng could not start");
    png_set_write_fn(png_, &file_, Append, [](png_structp) {});
    png_set_compression_level(png_, compression);
    const int colors = (image.channels >= 3 ? PNG_COLOR_MASK_COLOR : 0) |
                       (image.channels % 2 == 0 ? PNG_COLOR_MASK_ALPHA : 0);
    png_set_IHDR(png_, info_, image.width, image.height, 8 * image.sample_bytes, colors,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png_, info_);
  }

  std::string file_;
  ErrorTrap trap_{"encode the PNG"};
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

class JpegWriter {
 public:
  JpegWriter() {
    info_.client_data = this;
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = OnError;
    errors_.output_message = [](j_common_ptr) {};
    sink_.init_destination = [](j_compress_ptr info) { Of(info->client_data).Grow(); };
    sink_.empty_output_buffer = [](j_compress_ptr info) -> boolean {
      Of(info->client_data).Grow();
      return TRUE;
    };
    sink_.term_destination = [](j_compress_ptr) {};
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() { jpeg_destroy_compress(&info_); }

  absl::StatusOr<std::string> Write(const Image& image, const AttrMap& attrs) {
    std::string xmp = attrs.String("xmp_metadata");
    if (!xmp.empty()) xmp = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + xmp;
    RETURN_IF_ERROR(trap_.Run([&] {
      jpeg_create_compress(&info_);
      Configure(image, attrs);
      jpeg_start_compress(&info_, TRUE);
      if (!xmp.empty()) {
        jpeg_write_marker(&info_, JPEG_APP0 + 1, reinterpret_cast<JOCTET*>(xmp.data()), xmp.size());
      }
      for (int64_t row = 0; row < image.height; ++row) {
        JSAMPROW samples = image.Row(row);
        jpeg_write_scanlines(&info_, &samples, 1);
      }
      jpeg_finish_compress(&info_);
    }));
    file_.resize(file_.size() - sink_.free_in_buffer);
    return std::move(file_);
  }

 private:
  static JpegWriter& Of(void* client_data) { return *static_cast<JpegWriter*>(client_data); }

  static void OnError(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> reason{};
    info->err->format_message(info, reason.data());
    Of(info->client_data).trap_.Fail(reason.data());
  }

  // All of `file_` is written by now.
  void Grow() {
    constexpr size_t kStep = 4096;
    file_.resize(file_.size() + kStep);
    sink_.next_output_byte = reinterpret_cast<JOCTET*>(file_.data()) + file_.size() - kStep;
    sink_.free_in_buffer = kStep;
  }

  void Configure(const Image& image, const AttrMap& attrs) {
    info_.dest = &sink_;
    info_.image_height = image.height;
    info_.image_width = image.width;
    info_.input_components = image.channels;
    info_.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info_);
    jpeg_set_quality(&info_, static_cast<int>(attrs.Int("quality")), /*force_baseline=*/TRUE);
    info_.optimize_coding = attrs.Bool("optimize_size") ? TRUE : FALSE;
    info_.density_unit = attrs.String("density_unit") == "in" ? 1 : 2;
    info_.X_density = attrs.Int("x_density");
    info_.Y_density = attrs.Int("y_density");
    if (attrs.Bool("progressive")) jpeg_simple_progression(&info_);
    // Chroma is sampled relative to luma, which is the first component.
    if (!attrs.Bool("chroma_downsampling")) {
      info_.comp_info[0].h_samp_factor = info_.comp_info[0].v_samp_factor = 1;
    }
  }

  std::string file_;
  ErrorTrap trap_{"encode the JPEG"};
  jpeg_compress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr sink_{};
};

absl::Status EncodePng(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& images = call.input(0);
  const int compression = static_cast<int>(attrs.Int("compression"));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, {images.dims().begin(),
                                                                      images.dims().end() - 3}));
  for (int64_t index = 0; std::string& file : call.outputs[0].flat<std::string>()) {
    ASSIGN_OR_RETURN(file, PngWriter().Write(Image(images, index++), compression));
  }
  return absl::OkStatus();
}

absl::Status EncodeJpeg(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, {}));
  ASSIGN_OR_RETURN(*call.outputs[0].data<std::string>(),
                   JpegWriter().Write(Image(call.input(0), 0), attrs));
  return absl::OkStatus();
}

}  // namespace
}  // namespace graphopt::codecs

namespace graphopt {

void AddImageEncodingKernels(TensorKernelRegistry& registry) {
  registry.emplace("EncodeJpeg", Guarded<codecs::EncodeJpeg>);
  registry.emplace("EncodePng", Guarded<codecs::EncodePng>);
}

}  // namespace graphopt
