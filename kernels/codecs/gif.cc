// GIF files, through giflib. Its DGifSlurp allocates whatever a file claims, so this reads a file
// record by record, and twice: to measure the frames, and then to draw them.

#include <gif_lib.h>

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/codecs/formats.h"

namespace graphopt::codecs {
namespace {

constexpr int kChannels = 3;

class GifReader {
 public:
  explicit GifReader(std::string_view file) : unread_(file) {}
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;
  ~GifReader() { DGifCloseFile(gif_, nullptr); }

  absl::Status Open() {
    int error = 0;
    gif_ = DGifOpen(&unread_, ReadBytes, &error);
    return gif_ != nullptr ? absl::OkStatus() : Failure(error);
  }

  // Moves to the pixels of the next frame, if there is one. Skip or Draw must then read them.
  absl::StatusOr<bool> NextFrame() {
    transparent_ = NO_TRANSPARENT_COLOR;
    while (!unread_.empty()) {  // Many files lack the record that should end them.
      GifRecordType type = UNDEFINED_RECORD_TYPE;
      RETURN_IF_ERROR(Check(DGifGetRecordType(gif_, &type)));
      if (type == TERMINATE_RECORD_TYPE) break;
      if (type == IMAGE_DESC_RECORD_TYPE) {
        RETURN_IF_ERROR(Check(DGifGetImageHeader(gif_)));
        if (frame().Width > 0 && frame().Height > 0) return true;
        return Invalid("cannot decode the GIF: a frame is empty");
      }
      RETURN_IF_ERROR(ReadExtension());
    }
    return false;
  }

  const GifImageDesc& frame() const { return gif_->Image; }

  absl::Status Skip() {
    int code_size = 0;
    GifByteType* block = nullptr;
    RETURN_IF_ERROR(Check(DGifGetCode(gif_, &code_size, &block)));
    while (block != nullptr) RETURN_IF_ERROR(Check(DGifGetCodeNext(gif_, &block)));
    return absl::OkStatus();
  }

  // Over what `canvas` holds, which shows through transparent pixels.
  absl::Status Draw(uint8_t* canvas, int64_t height, int64_t width) {
    struct Pass {
      int first_row, step;
    };
    static constexpr Pass kInterlaced[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
    static constexpr Pass kInOrder[] = {{0, 1}};
    const int64_t visible = std::min<int64_t>(frame().Width, width - frame().Left);
    std::vector<GifPixelType> line(frame().Width);
    for (const Pass pass : frame().Interlace ? std::span<const Pass>(kInterlaced) : kInOrder) {
      for (int row = pass.first_row; row < frame().Height; row += pass.step) {
        RETURN_IF_ERROR(Check(DGifGetLine(gif_, line.data(), frame().Width)));
        const int64_t y = frame().Top + row;
        if (y >= height || visible <= 0) continue;
        RETURN_IF_ERROR(Paint(std::span(line).first(visible),
                              canvas + (((y * width) + frame().Left) * kChannels)));
      }
    }
    return absl::OkStatus();
  }

 private:
  static int ReadBytes(GifFileType* gif, GifByteType* to, int count) {
    std::string_view& unread = *static_cast<std::string_view*>(gif->UserData);
    const size_t copied = unread.copy(reinterpret_cast<char*>(to), count);
    unread.remove_prefix(copied);
    return static_cast<int>(copied);
  }

  static absl::Status Failure(int error) {
    const char* reason = GifErrorString(error);
    return Invalid("cannot decode the GIF: ", reason != nullptr ? reason : "it is malformed");
  }

  absl::Status Check(int result) const {
    return result == GIF_OK ? absl::OkStatus() : Failure(gif_->Error);
  }

  absl::Status ReadExtension() {
    int code = 0;
    GifByteType* block = nullptr;  // Its length, and then its bytes.
    RETURN_IF_ERROR(Check(DGifGetExtension(gif_, &code, &block)));
    GraphicsControlBlock control;
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) RETURN_IF_ERROR(Check(DGifGetExtensionNext(gif_, &block)));
    return absl::OkStatus();
  }

  absl::Status Paint(std::span<const GifPixelType> line, uint8_t* pixel) const {
    const ColorMapObject* palette =
        frame().ColorMap != nullptr ? frame().ColorMap : gif_->SColorMap;
    for (const GifPixelType index : line) {
      if (palette == nullptr || index >= palette->ColorCount) {
        return Invalid("cannot decode the GIF: color ", int{index}, " is not in its palette");
      }
      if (index != transparent_) {
        pixel[0] = palette->Colors[index].Red;
        pixel[1] = palette->Colors[index].Green;
        pixel[2] = palette->Colors[index].Blue;
      }
      pixel += kChannels;
    }
    return absl::OkStatus();
  }

  std::string_view unread_;
  GifFileType* gif_ = nullptr;
  int transparent_ = NO_TRANSPARENT_COLOR;
};

// As in TensorFlow, the largest frame gives the size, whatever the file says of its screen.
absl::StatusOr<Dims> Measure(std::string_view file) {
  GifReader reader(file);
  RETURN_IF_ERROR(reader.Open());
  Dims dims = {0, 0, 0, kChannels};
  while (true) {
    ASSIGN_OR_RETURN(const bool found, reader.NextFrame());
    if (!found) break;
    dims[0] += 1;
    dims[1] = std::max<int64_t>(dims[1], reader.frame().Height);
    dims[2] = std::max<int64_t>(dims[2], reader.frame().Width);
    RETURN_IF_ERROR(reader.Skip());
  }
  if (dims[0] == 0) return Invalid("cannot decode the GIF: it has no frames");
  return dims;
}

}  // namespace

absl::StatusOr<Tensor> DecodeGif(std::string_view file, bool first_frame_only) {
  ASSIGN_OR_RETURN(Dims dims, Measure(file));
  if (first_frame_only) dims[0] = 1;
  ASSIGN_OR_RETURN(Tensor frames, AllocateImage(DType::kUInt8, dims));
  GifReader reader(file);
  RETURN_IF_ERROR(reader.Open());
  const int64_t frame_size = frames.size() / dims[0];
  std::fill_n(frames.data<uint8_t>(), frame_size, 0);
  for (int64_t i = 0; i < dims[0]; ++i) {
    uint8_t* const canvas = frames.data<uint8_t>() + (i * frame_size);
    if (i > 0) std::copy_n(canvas - frame_size, frame_size, canvas);
    ASSIGN_OR_RETURN(const bool found, reader.NextFrame());
    if (!found) return Invalid("cannot decode the GIF: frame ", i, " is missing");
    RETURN_IF_ERROR(reader.Draw(canvas, dims[1], dims[2]));
  }
  return frames;
}

}  // namespace graphopt::codecs
