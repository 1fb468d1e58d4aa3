// Gradients of image ops and of fake quantization.

#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {
namespace {

// Resizing. It is linear, so the gradient of a gradient op is the forward op.

Term SidesOf(Term images) { return Op("Pack", {SizeOf(images, 1), SizeOf(images, 2)}); }

// The size, scale and translation get no gradient, as in TensorFlow.
Terms ResizeGrad(const Backward& op) {
  Terms inputs = op.xs();
  inputs[1] = Cast(op.x(), DType::kFloat);
  inputs[0] = op.dy();
  return {Cast(op.Like(op.node().op().name + "Grad", inputs), op.x().dtype())};
}

Terms ResizeGradGrad(const Backward& op) {
  std::string_view forward = op.node().op().name;
  forward.remove_suffix(std::string_view("Grad").size());
  Terms inputs = op.xs();
  inputs[0] = op.dy();
  inputs[1] = SidesOf(op.x());
  return {op.Like(forward, inputs)};
}

Terms NearestGrad(const Backward& op) {
  return {op.Like("ResizeNearestNeighborGrad", {op.dy(), SidesOf(op.x())})};
}

Term OneHot(Term indices, Term depth, Term like) {
  return Op("OneHot", {indices, depth, Number(1, like), Number(0, like)});
}

// ResizeArea has no gradient op, but resizing an identity matrix gives its weights along an axis.
// `dy` is a stack of matrices whose rows are that axis.
Term ThroughAreas(const Backward& op, int axis, Term dy) {
  const Term original = SizeOf(op.x(), axis);
  const Term resized = SizeOf(op.y(), axis);
  const Term identity = ExpandDims(ExpandDims(OneHot(Range(original), original, dy), 1), 0);
  const Term weights =
      op.Like("ResizeArea", {identity, Op("Pack", {resized, op.builder().Int(1)})});
  return Op("BatchMatMulV2", {Reshape(weights, Op("Pack", {resized, original})), dy},
            {{"adj_x", true}});
}

Terms AreaGrad(const Backward& op) {
  const Term narrowed = ThroughAreas(op, 2, op.dy());
  const Term row_size = SizeOf(op.x(), 2) * SizeOf(op.x(), 3);
  const Term rows = Reshape(narrowed, Op("Pack", {SizeOf(op.y(), 0), SizeOf(op.y(), 1), row_size}));
  return {Cast(Reshape(ThroughAreas(op, 1, rows), ShapeOf(op.x())), op.x().dtype())};
}

// Crops and patches.

// As in TensorFlow, the boxes get the gradient of bilinear sampling with either method.
Terms CropGrad(const Backward& op) {
  const Term dimage = op.Like("CropAndResizeGradImage",
                              {op.dy(), op.x(1), op.x(2), ShapeOf(op.x())}, {{"T", DType::kFloat}});
  return {Cast(dimage, op.x().dtype()),
          Op("CropAndResizeGradBoxes", {op.dy(), op.x(), op.x(1), op.x(2)})};
}

// The patches of an image of pixel numbers say where each gradient belongs. Padding becomes -1.
Terms PatchesGrad(const Backward& op) {
  Builder& b = op.builder();
  const Term pixels = SizeOf(op.x(), 1) * SizeOf(op.x(), 2);
  const Term numbers = ExpandDims(ExpandDims(Reshape(Range(pixels) + 1, SidesOf(op.x())), -1), 0);
  const Term origins = Reshape(op.Like("ExtractImagePatches", {numbers}), b.Ints({-1})) - 1;
  const Term dy =
      Reshape(op.dy(), Op("Pack", {SizeOf(op.x(), 0), CountOf(origins), SizeOf(op.x(), 3)}));
  const Term swap = b.Ints({1, 0, 2});
  const Term sums = Op("UnsortedSegmentSum", {Op("Transpose", {dy, swap}), origins, pixels});
  return {Reshape(Op("Transpose", {sums, swap}), ShapeOf(op.x()))};
}

// Colors. Each term keeps the axis of the channels, with a size of 1 or 3.

Term ChannelSum(Term x) { return Sum(x, x.builder->Int(-1), /*keep_dims=*/true); }
Term SumAll(Term x) { return Sum(x, Range(RankOf(x))); }
Term ClipToUnit(Term x) { return Op("Minimum", {Op("Maximum", {x, Number(0, x)}), Number(1, x)}); }
Term IsPositive(Term x) { return Op("Greater", {x, Number(0, x)}); }
Term WhereWithinUnit(Term x, Term dy) { return Where(IsPositive(x), Where(IsPositive(1 - x), dy)); }

struct Hsv {
  static Hsv Of(Term joined) {
    const Term first = Op("Split", {joined.builder->Int(-1), joined}, {{"num_split", 3}});
    return {first, first.Result(1), first.Result(2)};
  }
  Term Joined() const { return Op("ConcatV2", {hue, saturation, value, hue.builder->Int(-1)}); }

  Term hue, saturation, value;
};

// A color is `lowest + range * pure(hue)`. These are the gradients of the three.
struct ToneGradient {
  Term lowest, range, hue;
};

// Each channel of a pure color is a clipped ramp in the distance of the hue from a centre.
ToneGradient FromRgbGradient(Term hue, Term range, Term drgb) {
  auto per_channel = [&](std::initializer_list<int64_t> values) {
    return Cast(hue.builder->Ints(values), hue.dtype());
  };
  const Term direction = per_channel({1, -1, -1});
  const Term distance = 6 * hue - per_channel({3, 2, 4});
  const Term ramp = direction * Op("Abs", {distance}) + per_channel({-1, 2, 2});
  const Term dsixths = WhereWithinUnit(ramp, drgb * direction * Op("Sign", {distance}));
  return {ChannelSum(drgb), ChannelSum(drgb * ClipToUnit(ramp)), 6 * range * ChannelSum(dsixths)};
}

// The hue is a constant plus the difference of the two channels that are not highest, over six
// ranges.
Term ToRgbGradient(Term rgb, const ToneGradient& d) {
  Builder& b = *rgb.builder;
  const Term highest = OneHot(Op("ArgMax", {rgb, b.Int(-1)}), b.Int(3), rgb);
  const Term lowest = OneHot(Op("ArgMin", {rgb, b.Int(-1)}), b.Int(3), rgb);
  const Term signs =
      Op("Roll", {highest, b.Int(1), b.Int(-1)}) - Op("Roll", {highest, b.Int(-1), b.Int(-1)});
  const Term range = ChannelSum(rgb * (highest - lowest));
  const Term ddifference = Op("DivNoNan", {d.hue, 6 * range});
  const Term drange = d.range - ddifference * Op("DivNoNan", {ChannelSum(rgb * signs), range});
  return ddifference * signs + drange * (highest - lowest) + d.lowest * lowest;
}

Term ThroughRgbToHsv(Term rgb, const Hsv& hsv, const Hsv& d) {
  const Term drange = Where(IsPositive(hsv.value), d.saturation / hsv.value);
  const Term dvalue = d.value - drange * hsv.saturation;
  return ToRgbGradient(rgb, {dvalue, dvalue + drange, d.hue});
}

Hsv ThroughHsvToRgb(const Hsv& hsv, Term drgb) {
  const ToneGradient d = FromRgbGradient(hsv.hue, hsv.saturation * hsv.value, drgb);
  return {d.hue, hsv.value * (d.range - d.lowest),
          d.lowest + hsv.saturation * (d.range - d.lowest)};
}

Terms RgbToHsvGrad(const Backward& op) {
  return {ThroughRgbToHsv(op.x(), Hsv::Of(op.y()), Hsv::Of(op.dy()))};
}

Terms HsvToRgbGrad(const Backward& op) {
  return {ThroughHsvToRgb(Hsv::Of(op.x()), op.dy()).Joined()};
}

Terms HueGrad(const Backward& op) {
  const Hsv turned = Hsv::Of(Op("RGBToHSV", {op.y()}));
  const Term lowest = Op("Min", {op.x(), op.builder().Int(-1)}, {{"keep_dims", true}});
  const ToneGradient d = FromRgbGradient(turned.hue, turned.value - lowest, op.dy());
  return {ToRgbGradient(op.x(), d), Cast(SumAll(d.hue), DType::kFloat)};
}

Terms SaturationGrad(const Backward& op) {
  const Hsv hsv = Hsv::Of(Op("RGBToHSV", {op.x()}));
  const Term scale = Cast(op.x(1), op.x().dtype());
  const Term scaled = hsv.saturation * scale;
  const Hsv d = ThroughHsvToRgb({hsv.hue, ClipToUnit(scaled), hsv.value}, op.dy());
  const Term dscaled = WhereWithinUnit(scaled, d.saturation);
  return {ThroughRgbToHsv(op.x(), hsv, {d.hue, dscaled * scale, d.value}),
          Cast(SumAll(dscaled * hsv.saturation), DType::kFloat)};
}

// The op is linear and symmetric in the images. With a factor of 0 it gives their means.
Terms ContrastGrad(const Backward& op) {
  const Term means = Op("AdjustContrastv2", {op.x(), Number(0, op.x(1))});
  return {Op("AdjustContrastv2", {op.dy(), op.x(1)}),
          Cast(SumAll(op.dy() * (op.x() - means)), DType::kFloat)};
}

// Quantization. Rounding is taken to have a slope of 1.

Terms GradientOpResults(const Backward& op, std::string_view gradient_op) {
  Terms inputs = op.xs();
  inputs.insert(inputs.begin(), op.dy());
  return op.Like(gradient_op, inputs).Results(op.node().num_inputs());
}

Terms FakeQuantGrad(const Backward& op) {
  return GradientOpResults(op, op.node().op().name + "Gradient");
}

Terms ClippingGrad(const Backward& op) {
  return GradientOpResults(op, "QuantizeAndDequantizeV4Grad");
}

Terms StraightThroughGrad(const Backward& op) { return {op.dy()}; }

// For a gradient op that only masks its input 0.
Terms MaskGrad(const Backward& op) {
  Terms inputs = op.xs();
  inputs[0] = op.dy();
  return {op.Like(op.node().op().name, inputs)};
}

}  // namespace

GradientRules MediaGradients() {
  return {
      {"ResizeArea", AreaGrad},
      {"ResizeBicubic", ResizeGrad},
      {"ResizeBicubicGrad", ResizeGradGrad},
      {"ResizeBilinear", ResizeGrad},
      {"ResizeBilinearGrad", ResizeGradGrad},
      {"ResizeNearestNeighbor", NearestGrad},
      {"ResizeNearestNeighborGrad", ResizeGradGrad},
      {"ScaleAndTranslate", ResizeGrad},
      {"ScaleAndTranslateGrad", ResizeGradGrad},

      {"CropAndResize", CropGrad},
      {"ExtractImagePatches", PatchesGrad},

      {"AdjustContrastv2", ContrastGrad},
      {"AdjustHue", HueGrad},
      {"AdjustSaturation", SaturationGrad},
      {"HSVToRGB", HsvToRgbGrad},
      {"RGBToHSV", RgbToHsvGrad},

      {"FakeQuantWithMinMaxArgs", FakeQuantGrad},
      {"FakeQuantWithMinMaxArgsGradient", MaskGrad},
      {"FakeQuantWithMinMaxVars", FakeQuantGrad},
      {"FakeQuantWithMinMaxVarsPerChannel", FakeQuantGrad},
      {"QuantizeAndDequantizeV2", StraightThroughGrad},
      {"QuantizeAndDequantizeV3", StraightThroughGrad},
      {"QuantizeAndDequantizeV4", ClippingGrad},
      {"QuantizeAndDequantizeV4Grad", MaskGrad},
  };
}

}  // namespace graphopt::autodiff
