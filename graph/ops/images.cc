// Ops on images, whose axes are batch, height, width and channels, and on boxes in them.

#include "graph/ops/images.h"

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Positions are computed in f32, which holds every whole number up to here.
constexpr int64_t kMaxSide = int64_t{1} << 24;

absl::Status CheckSides(const ShapeContext& ctx, int input, Dim height, Dim width) {
  for (const Dim side : {height, width}) {
    if (side.known() && (side.value() < 1 || side.value() > kMaxSide)) {
      return Invalid("the height and width of ", ArgumentName(ctx, input),
                     " must be from 1 to 2^24, but are ", height, " and ", width);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Shape> Images(const ShapeContext& ctx, int input) {
  ASSIGN_OR_RETURN(Shape images, ctx.ShapeOfRank(input, 4));
  RETURN_IF_ERROR(CheckSides(ctx, input, images[1], images[2]));
  return images;
}

absl::StatusOr<Dim> Agree(Dim a, Dim b, std::string_view what) {
  if (const std::optional<Dim> both = Unify(a, b)) return *both;
  return Invalid("the inputs disagree on the number of ", what, ": ", a, " and ", b);
}

absl::Status CheckScalarsFrom(const ShapeContext& ctx, int first) {
  for (int i = first; i < ctx.num_inputs(); ++i) RETURN_IF_ERROR(ctx.ShapeOfRank(i, 0).status());
  return absl::OkStatus();
}

// Gives the result the height and width that input `size` holds.
absl::Status SetResized(ShapeContext& ctx, Dim batch, int size, Dim channels) {
  ASSIGN_OR_RETURN(const DimVector sides, PerAxisArgument(ctx, size, 2));
  RETURN_IF_ERROR(CheckSides(ctx, size, sides[0], sides[1]));
  return ctx.SetShape({batch, sides[0], sides[1], channels});
}

// Resizing.

// The attrs, and the scale and translation of the ops that have them.
absl::Status CheckSampling(const ShapeContext& ctx) {
  if (ctx.attrs().Bool("align_corners") && ctx.attrs().Bool("half_pixel_centers")) {
    return Invalid("align_corners and half_pixel_centers exclude each other");
  }
  for (int i = 2; i < ctx.num_inputs(); ++i) {
    if (!ctx.shape(i).Admits(Dims{2})) {
      return Invalid(ArgumentName(ctx, i), " must have shape [2], but has shape ", ctx.shape(i));
    }
  }
  return absl::OkStatus();
}

absl::Status ProjectionShape(ShapeContext& ctx) {
  const std::string& method = ctx.attrs().String("interpolation");
  if (method != "NEAREST" && method != "BILINEAR") {
    return Invalid("interpolation must be NEAREST or BILINEAR, but is ", method);
  }
  const std::string& fill = ctx.attrs().String("fill_mode");
  if (fill != "CONSTANT" && fill != "NEAREST" && fill != "REFLECT" && fill != "WRAP") {
    return Invalid("fill_mode must be CONSTANT, NEAREST, REFLECT or WRAP, but is ", fill);
  }
  ASSIGN_OR_RETURN(const Shape images, Images(ctx, 0));
  ASSIGN_OR_RETURN(const Shape transforms, ctx.ShapeOfRank(1, 2));
  if (!Unify(transforms[1], 8) || !(Unify(transforms[0], 1) || Unify(transforms[0], images[0]))) {
    return Invalid("transforms must have shape [1,8] or [", images[0], ",8], not ", transforms);
  }
  RETURN_IF_ERROR(CheckScalarsFrom(ctx, 3));
  return SetResized(ctx, images[0], 2, images[3]);
}

absl::Status ResizeShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckSampling(ctx));
  ASSIGN_OR_RETURN(const Shape images, Images(ctx, 0));
  if (images[3].Is(0)) return Invalid("images must have at least one channel");
  return SetResized(ctx, images[0], 1, images[3]);
}

absl::Status ResizeGradShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckSampling(ctx));
  ASSIGN_OR_RETURN(const Shape grads, Images(ctx, 0));
  ASSIGN_OR_RETURN(Shape original, Images(ctx, 1));
  ASSIGN_OR_RETURN(original[0], Agree(original[0], grads[0], "images"));
  ASSIGN_OR_RETURN(original[3], Agree(original[3], grads[3], "channels"));
  return ctx.SetShape(std::move(original));
}

absl::Status NearestGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape grads, Images(ctx, 0));
  return SetResized(ctx, grads[0], 1, grads[3]);
}

// Crops.

absl::StatusOr<Dim> CountBoxes(const ShapeContext& ctx, int input) {
  ASSIGN_OR_RETURN(const Shape boxes, ctx.ShapeOfRank(input, 2));
  if (!Unify(boxes[1], 4)) return Invalid("boxes must have 4 columns, but has shape ", boxes);
  return boxes[0];
}

// Input `boxes` is followed by the index of each box's image.
absl::StatusOr<Dim> CountCrops(const ShapeContext& ctx, int boxes) {
  const std::string& method = ctx.attrs().String("method");
  if (method != "bilinear" && method != "nearest") {
    return Invalid("method must be bilinear or nearest, but is \"", method, "\"");
  }
  ASSIGN_OR_RETURN(const Dim count, CountBoxes(ctx, boxes));
  ASSIGN_OR_RETURN(const Shape indices, ctx.ShapeOfRank(boxes + 1, 1));
  return Agree(count, indices[0], "boxes");
}

absl::Status CropShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape images, Images(ctx, 0));
  ASSIGN_OR_RETURN(const Dim count, CountCrops(ctx, 1));
  return SetResized(ctx, count, 3, images[3]);
}

// Checks input 0, the gradient of the crops, and returns their number.
absl::StatusOr<Dim> CountCropGradients(const ShapeContext& ctx, int boxes, const Shape& images) {
  ASSIGN_OR_RETURN(const Shape grads, Images(ctx, 0));
  RETURN_IF_ERROR(Agree(grads[3], images[3], "channels").status());
  ASSIGN_OR_RETURN(const Dim count, CountCrops(ctx, boxes));
  return Agree(count, grads[0], "boxes");
}

absl::Status CropGradImageShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const DimVector sizes, PerAxisArgument(ctx, 3, 4));
  RETURN_IF_ERROR(ShapeArgument(ctx, 3).status());
  RETURN_IF_ERROR(CheckSides(ctx, 3, sizes[1], sizes[2]));
  RETURN_IF_ERROR(CountCropGradients(ctx, 1, Shape(sizes)).status());
  return ctx.SetShape(Shape(sizes));
}

absl::Status CropGradBoxesShape(ShapeContext& ctx) {
  if (ctx.attrs().String("method") != "bilinear") return Invalid("method must be bilinear");
  ASSIGN_OR_RETURN(const Shape images, Images(ctx, 1));
  ASSIGN_OR_RETURN(const Dim count, CountCropGradients(ctx, 2, images));
  return ctx.SetShape({count, 4});
}

absl::Status PatchesShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(Shape shape, ctx.ShapeOfRank(0, 4));
  Dims sizes = shape.Sizes();
  std::ranges::replace(sizes, -1, int64_t{1} << 62);  // Any window fits an unknown size.
  ASSIGN_OR_RETURN(const Window window, PatchWindow(ctx.attrs(), sizes));
  for (const int i : {0, 1}) {
    const WindowAxis& axis = window.axes[i];
    if (axis.output != axis.input) shape[i + 1] = shape[i + 1].known() ? axis.output : Dim();
    ASSIGN_OR_RETURN(shape[3], MultiplySizes(shape[3], axis.size));
  }
  return ctx.SetShape(std::move(shape));
}

// Suppression of boxes.

absl::Status SetSelectionShapes(ShapeContext& ctx, Dim boxes) {
  ASSIGN_OR_RETURN(const Shape scores, ctx.ShapeOfRank(1, 1));
  RETURN_IF_ERROR(Agree(boxes, scores[0], "boxes").status());
  RETURN_IF_ERROR(CheckScalarsFrom(ctx, 2));
  ASSIGN_OR_RETURN(const Dim limit, IntegerArgument(ctx, 2));
  if (limit.known() && limit.value() < 0) {
    return Invalid("max_output_size must not be negative, but is ", limit);
  }
  const Shape selected{ctx.attrs().Bool("pad_to_max_output_size") ? limit : Dim()};
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape = selected;
  if (ctx.num_outputs() > 1) ctx.output(ctx.num_outputs() - 1).shape = Shape::Scalar();
  return absl::OkStatus();
}

absl::Status SuppressionShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim boxes, CountBoxes(ctx, 0));
  return SetSelectionShapes(ctx, boxes);
}

absl::Status OverlapSuppressionShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape overlaps, ctx.ShapeOfRank(0, 2));
  const std::optional<Dim> boxes = Unify(overlaps[0], overlaps[1]);
  if (!boxes) return Invalid("overlaps must be square, but has shape ", overlaps);
  return SetSelectionShapes(ctx, *boxes);
}

absl::StatusOr<Dim> PositiveArgument(ShapeContext& ctx, int input) {
  ASSIGN_OR_RETURN(const Dim value, IntegerArgument(ctx, input));
  if (!value.known() || value.value() > 0) return value;
  return Invalid(ArgumentName(ctx, input), " must be positive, but is ", value);
}

absl::Status CombinedSuppressionShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape boxes, ctx.ShapeOfRank(0, 4));
  ASSIGN_OR_RETURN(const Shape scores, ctx.ShapeOfRank(1, 3));
  ASSIGN_OR_RETURN(const Dim batch, Agree(boxes[0], scores[0], "images"));
  RETURN_IF_ERROR(Agree(boxes[1], scores[1], "boxes").status());
  if (!Unify(boxes[3], 4) || !(boxes[2].Is(1) || Unify(boxes[2], scores[2]))) {
    return Invalid("boxes must end in [1,4] or [", scores[2], ",4], but has shape ", boxes);
  }
  RETURN_IF_ERROR(CheckScalarsFrom(ctx, 2));
  ASSIGN_OR_RETURN(const Dim per_class, PositiveArgument(ctx, 2));
  ASSIGN_OR_RETURN(Dim count, PositiveArgument(ctx, 3));
  if (ctx.attrs().Bool("pad_per_class")) {
    ASSIGN_OR_RETURN(const Dim most, MultiplySizes(per_class, scores[2]));
    count = count.known() && most.known() ? std::min(count.value(), most.value()) : Dim();
  }
  ctx.output(1).shape = ctx.output(2).shape = {batch, count};
  ctx.output(3).shape = {batch};
  return ctx.SetShape({batch, count, 4});
}

// Colors.

// TensorFlow's ops differ in the `code` with which they refuse other numbers of channels.
template <absl::StatusCode code>
absl::Status ColorShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  Shape shape = ctx.shape(0);
  if (!shape.has_rank()) return absl::OkStatus();
  if (!Unify(shape[-1], 3)) {
    return {code, absl::StrCat("images must have 3 channels, but has shape ", shape)};
  }
  shape[-1] = 3;
  return ctx.SetShape(std::move(shape));
}

template <ShapeRule rule>
absl::Status AdjustmentShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 3));
  RETURN_IF_ERROR(CheckScalarsFrom(ctx, 1));
  return rule(ctx);
}

}  // namespace

absl::StatusOr<Window> PatchWindow(const AttrMap& attrs, const Dims& images) {
  const std::span<const int64_t> sizes = attrs.Ints("ksizes");
  if (sizes.size() != 4) return Invalid("ksizes must have 4 elements, but has ", sizes.size());
  if (sizes[0] != 1 || sizes[3] != 1) {
    return absl::UnimplementedError("ksizes must be 1 for the batch and the depth");
  }
  return WindowOf(attrs, images, {sizes[1], sizes[2]});
}

OpSpecs ImageOps() {
  using enum absl::StatusCode;
  return {
      {"ImageProjectiveTransformV2", ProjectionShape, Trait::kCompilable},
      {"ImageProjectiveTransformV3", ProjectionShape, Trait::kCompilable},
      {"ResizeArea", ResizeShape, Trait::kCompilable},
      {"ResizeBicubic", ResizeShape, Trait::kCompilable},
      {"ResizeBicubicGrad", ResizeGradShape, Trait::kCompilable},
      {"ResizeBilinear", ResizeShape, Trait::kCompilable},
      {"ResizeBilinearGrad", ResizeGradShape, Trait::kCompilable},
      {"ResizeNearestNeighbor", ResizeShape, Trait::kCompilable},
      {"ResizeNearestNeighborGrad", NearestGradShape, Trait::kCompilable},
      {"ScaleAndTranslate", ResizeShape, Trait::kCompilable},
      {"ScaleAndTranslateGrad", ResizeGradShape, Trait::kCompilable},

      {"CropAndResize", CropShape, Trait::kCompilable},
      {"CropAndResizeGradBoxes", CropGradBoxesShape, Trait::kCompilable},
      {"CropAndResizeGradImage", CropGradImageShape, Trait::kCompilable},
      {"ExtractImagePatches", PatchesShape, Trait::kCompilable},

      {"CombinedNonMaxSuppression", CombinedSuppressionShape, Trait::kCompilable},
      {"NonMaxSuppression", SuppressionShape},
      {"NonMaxSuppressionV2", SuppressionShape},
      {"NonMaxSuppressionV3", SuppressionShape},
      {"NonMaxSuppressionV4", SuppressionShape},
      {"NonMaxSuppressionV5", SuppressionShape},
      {"NonMaxSuppressionWithOverlaps", OverlapSuppressionShape},

      {"AdjustContrastv2", AdjustmentShape<UnchangedShape>, Trait::kCompilable},
      {"AdjustHue", AdjustmentShape<ColorShape<kInvalidArgument>>, Trait::kCompilable},
      {"AdjustSaturation", AdjustmentShape<ColorShape<kInvalidArgument>>, Trait::kCompilable},
      {"HSVToRGB", ColorShape<kFailedPrecondition>, Trait::kCompilable},
      {"RGBToHSV", ColorShape<kFailedPrecondition>, Trait::kCompilable},
  };
}

}  // namespace graphopt
