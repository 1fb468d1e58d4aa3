// Ops between strings and what they encode: raw numbers, CSV records, tensors and image files.

#include <algorithm>
#include <functional>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::StatusOr<int64_t> RawElementSize(const AttrMap& attrs) {
  const DType dtype = attrs.Type("out_type");
  if (!IsReal(dtype) && !IsComplex(dtype)) return Invalid("out_type cannot be ", dtype);
  return SizeOf(dtype);
}

absl::Status SetRawShape(ShapeContext& ctx, Dim width) {
  if (!ctx.shape(0).has_rank()) return absl::OkStatus();
  DimVector dims = ctx.shape(0).dims();
  dims.push_back(width);
  return ctx.SetShape(Shape(dims));
}

absl::Status DecodeRawShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(RawElementSize(ctx.attrs()).status());
  return SetRawShape(ctx, Dim());
}

absl::Status DecodePaddedRawShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const int64_t element_size, RawElementSize(ctx.attrs()));
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  ASSIGN_OR_RETURN(const Dim length, IntegerArgument(ctx, 1));
  if (length.known() && length.value() <= 0) {
    return Invalid("fixed_length must be positive, but is ", length);
  }
  ASSIGN_OR_RETURN(const Dim width, DivideSize(length, element_size, "fixed_length"));
  return SetRawShape(ctx, width);
}

// Unknown if the file decides.
absl::StatusOr<Dim> Channels(const AttrMap& attrs) {
  const int64_t channels = attrs.Int("channels");
  if (channels == 0) return Dim();
  if (channels == 1 || channels == 3 || channels == 4) return channels;
  return Invalid("channels must be 0, 1, 3 or 4, but is ", channels);
}

absl::Status StillImageShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 0).status());
  ASSIGN_OR_RETURN(const Dim channels, Channels(ctx.attrs()));
  return ctx.SetShape({Dim(), Dim(), channels});
}

absl::Status JpegShape(ShapeContext& ctx) {
  const int64_t ratio = ctx.attrs().Int("ratio");
  if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8) {
    return Invalid("ratio must be 1, 2, 4 or 8, but is ", ratio);
  }
  const std::string& method = ctx.attrs().String("dct_method");
  if (!method.empty() && method != "INTEGER_FAST" && method != "INTEGER_ACCURATE") {
    return Invalid("dct_method must be INTEGER_FAST, INTEGER_ACCURATE or empty, but is ", method);
  }
  return StillImageShape(ctx);
}

absl::Status CroppedJpegShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(JpegShape(ctx));
  ASSIGN_OR_RETURN(const Shape given, ctx.ShapeOfRank(1, 1));
  if (!Unify(given[0], 4)) return Invalid("crop_window must have 4 elements, but has ", given[0]);
  ASSIGN_OR_RETURN(const DimVector window, PerAxisArgument(ctx, 1, 4));
  for (const int axis : {0, 1}) {
    const Dim size = window[2 + axis];
    if (size.known() && size.value() <= 0) return Invalid("crop_window has the size ", size);
    ctx.output(0).shape[axis] = size;
  }
  return absl::OkStatus();
}

absl::Status GifShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 0).status());
  return ctx.SetShape({Dim(), Dim(), Dim(), 3});
}

// A GIF that is expanded has an axis more than the other formats.
absl::Status AnyImageShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(StillImageShape(ctx));
  return ctx.attrs().Bool("expand_animations") ? ctx.SetShape(Shape()) : absl::OkStatus();
}

absl::Status ExtractJpegShapeShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 0).status());
  const DType dtype = ctx.attrs().Type("output_type");
  if (!IsIndex(dtype)) return Invalid("output_type must be i32 or i64, but is ", dtype);
  return ctx.SetShape({3});
}

absl::Status CheckAttrRange(const AttrMap& attrs, std::string_view name, int low, int high) {
  const int64_t value = attrs.Int(name);
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid(name, " must be from ", low, " to ", high, ", but is ", value);
}

absl::Status CheckEncodable(const Shape& images) {
  for (const Dim size : images.dims()) {
    if (size.known() && (size.value() == 0 || size.value() > INT32_MAX)) {
      return Invalid("image must have sizes from 1 to 2^31 - 1, but has shape ", images);
    }
  }
  return absl::OkStatus();
}

absl::Status EncodePngShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckAttrRange(ctx.attrs(), "compression", -1, 9));
  if (ctx.dtype(0) != DType::kUInt8 && ctx.dtype(0) != DType::kUInt16) {
    return Invalid("image must be u8 or u16, but is ", ctx.dtype(0));
  }
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 3));
  const Shape& images = ctx.shape(0);
  if (!images.has_rank()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckEncodable(images));
  if (images[-1].known() && images[-1].value() > 4) {
    return Invalid("a PNG has 1 to 4 channels, but image has ", images[-1]);
  }
  return ctx.SetShape(Shape(DimVector(images.dims().begin(), images.dims().end() - 3)));
}

absl::Status EncodeJpegShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckAttrRange(ctx.attrs(), "quality", 0, 100));
  const std::string& unit = ctx.attrs().String("density_unit");
  if (unit != "in" && unit != "cm") return Invalid("density_unit must be in or cm, but is ", unit);
  ASSIGN_OR_RETURN(const Shape image, ctx.ShapeOfRank(0, 3));
  RETURN_IF_ERROR(CheckEncodable(image));
  const std::string& format = ctx.attrs().String("format");
  const bool is_gray = (format.empty() || format == "grayscale") && Unify(image[2], 1);
  const bool is_rgb = (format.empty() || format == "rgb") && Unify(image[2], 3);
  if (is_gray || is_rgb) return ctx.SetShape(Shape::Scalar());
  return Invalid("a JPEG is grayscale with 1 channel or rgb with 3, but format is \"", format,
                 "\" and image has ", image[2]);
}

absl::Status CsvShape(ShapeContext& ctx) {
  if (ctx.attrs().String("field_delim").size() != 1) return Invalid("field_delim must be one byte");
  const std::span<const int64_t> selected = ctx.attrs().Ints("select_cols");
  if (!selected.empty() &&
      (std::ssize(selected) != ctx.num_outputs() || selected[0] < 0 ||
       std::ranges::adjacent_find(selected, std::greater_equal()) != selected.end())) {
    return Invalid("select_cols must name ", ctx.num_outputs(), " columns in ascending order");
  }
  for (int i = 0; i < ctx.num_outputs(); ++i) {
    const Shape& fallback = ctx.shape(1 + i);
    if (!fallback.Admits(Dims{}) && !fallback.Admits(Dims{0}) && !fallback.Admits(Dims{1})) {
      return Invalid("a default must have shape [], [0] or [1], but one has ", fallback);
    }
    ctx.output(i).shape = ctx.shape(0);
  }
  return absl::OkStatus();
}

absl::Status ParseTensorShape(ShapeContext& ctx) { return ctx.ShapeOfRank(0, 0).status(); }

absl::Status SerializeTensorShape(ShapeContext& ctx) { return ctx.SetShape(Shape::Scalar()); }

}  // namespace

OpSpecs DecodingOps() {
  return {
      {"DecodeAndCropJpeg", CroppedJpegShape},
      {"DecodeBmp", StillImageShape},
      {"DecodeCSV", CsvShape},
      {"DecodeGif", GifShape},
      {"DecodeImage", AnyImageShape},
      {"DecodeJpeg", JpegShape},
      {"DecodePaddedRaw", DecodePaddedRawShape},
      {"DecodePng", StillImageShape},
      {"DecodeRaw", DecodeRawShape},
      {"EncodeJpeg", EncodeJpegShape},
      {"EncodePng", EncodePngShape},
      {"ExtractJpegShape", ExtractJpegShapeShape},
      {"ParseTensor", ParseTensorShape},
      {"SerializeTensor", SerializeTensorShape},
  };
}

}  // namespace graphopt
