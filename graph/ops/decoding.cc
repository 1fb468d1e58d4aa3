// Ops that decode strings: into raw numbers, or into the pixels of an image file.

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

}  // namespace

OpSpecs DecodingOps() {
  return {
      {"DecodeAndCropJpeg", CroppedJpegShape},
      {"DecodeBmp", StillImageShape},
      {"DecodeGif", GifShape},
      {"DecodeImage", AnyImageShape},
      {"DecodeJpeg", JpegShape},
      {"DecodePaddedRaw", DecodePaddedRawShape},
      {"DecodePng", StillImageShape},
      {"DecodeRaw", DecodeRawShape},
      {"ExtractJpegShape", ExtractJpegShapeShape},
  };
}

}  // namespace graphopt
