// Ops that round floats as a quantized model would, and their gradient ops.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The shape of the values, which a gradient op has twice: as inputs 0 and 1.
absl::StatusOr<Shape> Values(const ShapeContext& ctx, bool is_gradient) {
  if (!is_gradient) return ctx.shape(0);
  if (std::optional<Shape> both = Unify(ctx.shape(0), ctx.shape(1))) return *std::move(both);
  return Invalid("gradients has shape ", ctx.shape(0), " but the input has shape ", ctx.shape(1));
}

// The minimum and maximum follow the values. They are scalars, or else vectors along `axis`.
absl::Status SetRangedShapes(ShapeContext& ctx, bool is_gradient, std::optional<int64_t> axis) {
  ASSIGN_OR_RETURN(Shape values, Values(ctx, is_gradient));
  Shape range = axis ? Shape::OfRank(1) : Shape::Scalar();
  if (axis && values.has_rank()) {
    ASSIGN_OR_RETURN(const int channels, NormalizeAxis(*axis, values.rank()));
    range[0] = values[channels];
  }
  const bool* range_given = ctx.attrs().Find<bool>("range_given");
  if (range_given == nullptr || *range_given) {
    const int minimum = is_gradient ? 2 : 1;
    for (const int input : {minimum, minimum + 1}) {
      const std::optional<Shape> both = Unify(range, ctx.shape(input));
      if (!both) {
        return Invalid(ArgumentName(ctx, input), " must have shape ", range, ", but has shape ",
                       ctx.shape(input));
      }
      range = *both;
    }
  }
  if (is_gradient) ctx.output(1).shape = ctx.output(2).shape = range;
  return ctx.SetShape(std::move(values));
}

absl::Status CheckFakeQuantBits(const AttrMap& attrs) {
  const int64_t bits = attrs.Int("num_bits");
  if (bits >= 2 && bits <= 16) return absl::OkStatus();
  return Invalid("num_bits must be from 2 to 16, but is ", bits);
}

absl::Status FakeQuantArgsShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckFakeQuantBits(ctx.attrs()));
  const float min = ctx.attrs().Float("min");
  const float max = ctx.attrs().Float("max");
  if (!(min < max)) return Invalid("min must be below max, but they are ", min, " and ", max);
  ASSIGN_OR_RETURN(Shape values, Values(ctx, /*is_gradient=*/ctx.num_inputs() > 1));
  return ctx.SetShape(std::move(values));
}

bool HasRangeGradients(const ShapeContext& ctx) { return ctx.num_outputs() > 1; }

absl::Status FakeQuantVarsShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckFakeQuantBits(ctx.attrs()));
  return SetRangedShapes(ctx, HasRangeGradients(ctx), std::nullopt);
}

absl::Status FakeQuantPerChannelShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckFakeQuantBits(ctx.attrs()));
  return SetRangedShapes(ctx, HasRangeGradients(ctx), -1);
}

// Here an axis of -1 stands for none.
absl::Status QuantizeShape(ShapeContext& ctx) {
  const int64_t axis = ctx.attrs().Int("axis");
  if (axis < -1) return Invalid("axis must be -1 or more, but is ", axis);
  return SetRangedShapes(ctx, HasRangeGradients(ctx),
                         axis == -1 ? std::nullopt : std::optional(axis));
}

absl::Status QuantizeWithModeShape(ShapeContext& ctx) {
  const std::string& mode = ctx.attrs().String("round_mode");
  if (mode != "HALF_TO_EVEN" && mode != "HALF_UP") {
    return Invalid("round_mode must be HALF_TO_EVEN or HALF_UP, but is \"", mode, "\"");
  }
  return QuantizeShape(ctx);
}

absl::Status QuantizeWithBitsShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(3, 0).status());
  return QuantizeShape(ctx);
}

}  // namespace

OpSpecs QuantizationOps() {
  return {
      {"FakeQuantWithMinMaxArgs", FakeQuantArgsShape, Trait::kCompilable},
      {"FakeQuantWithMinMaxArgsGradient", FakeQuantArgsShape, Trait::kCompilable},
      {"FakeQuantWithMinMaxVars", FakeQuantVarsShape, Trait::kCompilable},
      {"FakeQuantWithMinMaxVarsGradient", FakeQuantVarsShape, Trait::kCompilable},
      {"FakeQuantWithMinMaxVarsPerChannel", FakeQuantPerChannelShape, Trait::kCompilable},
      {"FakeQuantWithMinMaxVarsPerChannelGradient", FakeQuantPerChannelShape, Trait::kCompilable},
      {"QuantizeAndDequantizeV2", QuantizeWithModeShape, Trait::kCompilable},
      {"QuantizeAndDequantizeV3", QuantizeWithBitsShape, Trait::kCompilable},
      {"QuantizeAndDequantizeV4", QuantizeWithModeShape, Trait::kCompilable},
      {"QuantizeAndDequantizeV4Grad", QuantizeShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
