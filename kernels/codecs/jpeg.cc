// JPEG files, through libjpeg-turbo.

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>
#include <vector>

#include "kernels/codecs/error_trap.h"
#include "kernels/codecs/formats.h"

// It needs <cstdio> before it.
#include <jpeglib.h>

namespace graphopt::codecs {
namespace {

// A progressive file is held whole, and each of its scans, however short, visits all of it.
constexpr int64_t kMaxWorkingBytes = int64_t{2} << 30;
constexpr int kMaxScans = 1000;

// Adobe's programs store inks inverted.
void InksToRgb(const uint8_t* inks, bool inverted, int64_t pixels, uint8_t* rgb) {
  const int flip = inverted ? 0 : 255;
  for (int64_t i = 0; i < pixels; ++i, inks += 4) {
    for (int color = 0; color < 3; ++color) *rgb++ = (inks[color] ^ flip) * (inks[3] ^ flip) / 255;
  }
}

class JpegReader {
 public:
  JpegReader(std::string_view file, const JpegOptions& options) : options_(options) {
    info_.client_data = this;
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = OnError;
    errors_.output_message = [](j_common_ptr) {};
    progress_.progress_monitor = OnProgress;
    source_.next_input_byte = reinterpret_cast<const JOCTET*>(file.data());
    source_.bytes_in_buffer = file.size();
    source_.init_source = source_.term_source = [](j_decompress_ptr) {};
    source_.fill_input_buffer = OnEndOfFile;
    source_.skip_input_data = Skip;
    source_.resync_to_restart = jpeg_resync_to_restart;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  absl::StatusOr<Dims> ReadHeader() {
    RETURN_IF_ERROR(trap_.Run([&] {
      jpeg_create_decompress(&info_);
      info_.src = &source_;
      info_.progress = &progress_;
      info_.mem->max_memory_to_use = kMaxWorkingBytes;
      jpeg_read_header(&info_, TRUE);
    }));
    return Dims{info_.image_height, info_.image_width, info_.num_components};
  }

  // After ReadHeader.
  absl::StatusOr<Tensor> ReadPixels() {
    const int channels =
        options_.channels == 0 ? std::min(info_.num_components, 3) : options_.channels;
    if (channels != 1 && channels != 3) {
      return Invalid("a JPEG decodes to 1 or 3 channels, not to ", channels);
    }
    RETURN_IF_ERROR(trap_.Run([&] { Configure(channels); }));
    const int64_t height = info_.output_height;
    const int64_t width = info_.output_width;
    const CropWindow window = options_.crop.value_or(CropWindow{0, 0, height, width});
    if (window.top < 0 || window.left < 0 || window.top + window.height > height ||
        window.left + window.width > width) {
      return Invalid("crop_window [", window.top, ",", window.left, ",", window.height, ",",
                     window.width, "] is outside the image of ", height, " by ", width);
    }
    ASSIGN_OR_RETURN(Tensor image,
                     AllocateImage(DType::kUInt8, {window.height, window.width, channels}));
    std::vector<uint8_t> line(width * info_.out_color_components);
    absl::Status status = trap_.Run([&] { ReadRows(window, line.data(), image); });
    if (rows_read_ == window.height) return image;
    const float fraction = static_cast<float>(rows_read_) / static_cast<float>(window.height);
    if (!truncated_ || !started_ || fraction < options_.acceptable_fraction) return status;
    std::ranges::fill(image.flat<uint8_t>().subspan(rows_read_ * window.width * channels), 0);
    return image;
  }

 private:
  static JpegReader& Of(void* client_data) { return *static_cast<JpegReader*>(client_data); }

  static void OnError(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> reason;
    info->err->format_message(info, reason.data());
    Of(info->client_data).trap_.Fail(reason.data());
  }

  static void OnProgress(j_common_ptr info) {
    JpegReader& reader = Of(info->client_data);
    if (reader.info_.input_scan_number > kMaxScans) reader.trap_.Fail("it has too many scans");
  }

  // To recover, it supplies the marker that ends an image, once.
  static boolean OnEndOfFile(j_decompress_ptr info) {
    static constexpr std::array<JOCTET, 2> kEndOfImage = {0xFF, JPEG_EOI};
    JpegReader& reader = Of(info->client_data);
    if (std::exchange(reader.truncated_, true) || !reader.options_.recover_truncated) {
      reader.trap_.Fail("the file ends too soon");
    }
    info->src->next_input_byte = kEndOfImage.data();
    info->src->bytes_in_buffer = kEndOfImage.size();
    return TRUE;
  }

  static void Skip(j_decompress_ptr info, long bytes) {
    const size_t skipped = std::clamp<int64_t>(bytes, 0, info->src->bytes_in_buffer);
    info->src->next_input_byte += skipped;
    info->src->bytes_in_buffer -= skipped;
  }

  void Configure(int channels) {
    const bool has_inks = info_.jpeg_color_space == JCS_CMYK || info_.jpeg_color_space == JCS_YCCK;
    const J_COLOR_SPACE colors = has_inks ? JCS_CMYK : JCS_RGB;
    info_.out_color_space = channels == 1 ? JCS_GRAYSCALE : colors;
    info_.scale_num = 1;
    info_.scale_denom = options_.ratio;
    info_.do_fancy_upsampling = options_.fancy_upscaling ? TRUE : FALSE;
    info_.dct_method = options_.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
    jpeg_calc_output_dimensions(&info_);
  }

  // Makes the library skip most of what is outside `window`. Gives the column where rows now start.
  int64_t Narrow(const CropWindow& window) {
    // Colors at its edges may then differ from those of the whole image, as they do in TensorFlow.
    JDIMENSION left = window.left;
    JDIMENSION width = window.width;
    jpeg_crop_scanline(&info_, &left, &width);
    jpeg_skip_scanlines(&info_, window.top);
    return left;
  }

  void ReadRows(const CropWindow& window, uint8_t* line, const Tensor& image) {
    jpeg_start_decompress(&info_);
    started_ = true;
    const int64_t first_column = options_.crop ? Narrow(window) : 0;
    const uint8_t* wanted = line + ((window.left - first_column) * info_.out_color_components);
    const int64_t row_size = window.width * image.dims()[2];
    for (; rows_read_ < window.height; ++rows_read_) {
      uint8_t* const row = image.data<uint8_t>() + (rows_read_ * row_size);
      if (jpeg_read_scanlines(&info_, &line, 1) != 1) trap_.Fail("a row is missing");
      if (info_.out_color_space == JCS_CMYK) {
        InksToRgb(wanted, info_.saw_Adobe_marker != 0, window.width, row);
      } else {
        std::copy_n(wanted, row_size, row);
      }
    }
  }

  JpegOptions options_;
  ErrorTrap trap_{"decode the JPEG"};
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  jpeg_source_mgr source_{};
  bool truncated_ = false;
  bool started_ = false;
  int64_t rows_read_ = 0;
};

}  // namespace

absl::StatusOr<Tensor> DecodeJpeg(std::string_view file, const JpegOptions& options) {
  JpegReader reader(file, options);
  RETURN_IF_ERROR(reader.ReadHeader().status());
  return reader.ReadPixels();
}

absl::StatusOr<Dims> JpegShape(std::string_view file) { return JpegReader(file, {}).ReadHeader(); }

}  // namespace graphopt::codecs
