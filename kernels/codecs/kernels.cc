// The ops that decode images. The file decides the format, so most of them take several.

#include "kernels/codecs/kernels.h"

#include "kernels/codecs/formats.h"
#include "kernels/tensor_factories.h"

namespace graphopt::codecs {
namespace {

enum class Format { kUnknown, kJpeg, kPng, kGif, kBmp };

Format FormatOf(std::string_view file) {
  if (file.starts_with("\xFF\xD8\xFF")) return Format::kJpeg;
  if (file.starts_with("\x89PNG\r\n\x1A\n")) return Format::kPng;
  if (file.starts_with("GIF8")) return Format::kGif;
  return file.starts_with("BM") ? Format::kBmp : Format::kUnknown;
}

std::string_view FileOf(const TensorCall& call) { return *call.input(0).data<std::string>(); }

// What an op wants of an image. Only JPEG's ops have all of the options as attrs.
struct Request {
  explicit Request(const AttrMap& attrs, DType dtype = DType::kUInt8)
      : options{.channels = static_cast<int>(attrs.Int("channels"))}, dtype(dtype) {}

  JpegOptions options;
  DType dtype;
  bool takes_bmp = false;
  bool first_frame_only = false;
};

Request JpegRequest(const AttrMap& attrs) {
  Request request(attrs);
  request.options.ratio = static_cast<int>(attrs.Int("ratio"));
  request.options.fancy_upscaling = attrs.Bool("fancy_upscaling");
  request.options.accurate_dct = attrs.String("dct_method") == "INTEGER_ACCURATE";
  request.options.recover_truncated = attrs.Bool("try_recover_truncated");
  request.options.acceptable_fraction = attrs.Float("acceptable_fraction");
  return request;
}

absl::StatusOr<Tensor> DecodeSamples(std::string_view file, const Request& request) {
  const int channels = request.options.channels;
  switch (FormatOf(file)) {
    case Format::kJpeg:
      return DecodeJpeg(file, request.options);
    case Format::kPng:
      return DecodePng(file, channels, request.dtype != DType::kUInt8);
    case Format::kGif:
      if (channels != 0 && channels != 3) return Invalid("channels must be 0 or 3 for a GIF");
      return DecodeGif(file, request.first_frame_only);
    case Format::kBmp:
      if (!request.takes_bmp) return Invalid("the file is a BMP: use DecodeBmp or DecodeImage");
      return DecodeBmp(file, channels);
    case Format::kUnknown:
      break;
  }
  return Invalid("the ", file.size(), " bytes of contents are no JPEG, PNG, GIF or BMP file");
}

template <typename From, typename To>
absl::StatusOr<Tensor> Scaled(const Tensor& image, To factor) {
  ASSIGN_OR_RETURN(Tensor scaled, Tensor::Allocate(kDTypeOf<To>, image.dims()));
  To* next = scaled.data<To>();
  for (const From sample : image.flat<From>()) *next++ = static_cast<To>(sample) * factor;
  return scaled;
}

// A GIF has an axis of frames. Floats are from 0 to 1.
absl::StatusOr<Tensor> Decode(const TensorCall& call, const Request& request) {
  const DType dtype = request.dtype;
  if (dtype != DType::kUInt8 && dtype != DType::kUInt16 && dtype != DType::kFloat) {
    return Invalid("dtype must be u8, u16 or f32, but is ", dtype);
  }
  ASSIGN_OR_RETURN(Tensor image, DecodeSamples(FileOf(call), request));
  if (image.dtype() == dtype) return image;
  if (dtype == DType::kUInt16) return Scaled<uint8_t, uint16_t>(image, 256);
  if (image.dtype() == DType::kUInt8) return Scaled<uint8_t, float>(image, 1.0 / UINT8_MAX);
  return Scaled<uint16_t, float>(image, 1.0 / UINT16_MAX);
}

absl::Status DecodeStill(const TensorCall& call, const Request& request) {
  ASSIGN_OR_RETURN(const Tensor image, Decode(call, request));
  const Dims& dims = image.dims();
  if (image.rank() == 4 && dims[0] != 1) {
    return Invalid("the file is a GIF of ", dims[0], " frames: use DecodeGif or DecodeImage");
  }
  call.outputs[0] = image.Reshaped({dims.end() - 3, dims.end()});
  return absl::OkStatus();
}

absl::Status JpegOp(const AttrMap& attrs, const TensorCall& call) {
  return DecodeStill(call, JpegRequest(attrs));
}

absl::Status CroppedJpegOp(const AttrMap& attrs, const TensorCall& call) {
  if (FormatOf(FileOf(call)) != Format::kJpeg) return Invalid("contents are no JPEG file");
  Request request = JpegRequest(attrs);
  const int32_t* window = call.input(1).data<int32_t>();
  request.options.crop = {window[0], window[1], window[2], window[3]};
  return DecodeStill(call, request);
}

absl::Status PngOp(const AttrMap& attrs, const TensorCall& call) {
  return DecodeStill(call, Request(attrs, attrs.Type("dtype")));
}

absl::Status BmpOp(const AttrMap& attrs, const TensorCall& call) {
  if (FormatOf(FileOf(call)) != Format::kBmp) return Invalid("contents are no BMP file");
  Request request(attrs);
  request.takes_bmp = true;
  return DecodeStill(call, request);
}

absl::Status GifOp(const AttrMap& attrs, const TensorCall& call) {
  Request request(attrs);
  request.options.channels = 3;
  ASSIGN_OR_RETURN(const Tensor image, Decode(call, request));
  Dims dims = image.dims();
  if (image.rank() == 3) dims.insert(dims.begin(), 1);
  call.outputs[0] = image.Reshaped(dims);
  return absl::OkStatus();
}

absl::Status AnyImageOp(const AttrMap& attrs, const TensorCall& call) {
  Request request(attrs, attrs.Type("dtype"));
  request.takes_bmp = true;
  request.first_frame_only = !attrs.Bool("expand_animations");
  if (request.first_frame_only) return DecodeStill(call, request);
  ASSIGN_OR_RETURN(call.outputs[0], Decode(call, request));
  return absl::OkStatus();
}

absl::Status JpegShapeOp(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const Dims shape, JpegShape(FileOf(call)));
  call.outputs[0] = Tensor::OfIndices(attrs.Type("output_type"), {3}, shape);
  return absl::OkStatus();
}

}  // namespace
}  // namespace graphopt::codecs

namespace graphopt {

void AddImageDecodingKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"DecodeAndCropJpeg", Guarded<codecs::CroppedJpegOp>},
      {"DecodeBmp", Guarded<codecs::BmpOp>},
      {"DecodeGif", Guarded<codecs::GifOp>},
      {"DecodeImage", Guarded<codecs::AnyImageOp>},
      {"DecodeJpeg", Guarded<codecs::JpegOp>},
      {"DecodePng", Guarded<codecs::PngOp>},
      {"ExtractJpegShape", Guarded<codecs::JpegShapeOp>},
  });
}

}  // namespace graphopt
