// Softmax, batch norm and local response norm.

#include <utility>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/ops/layer_arguments.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status SoftmaxShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, 1));
  return UnchangedShape(ctx);
}

absl::Status BatchNormShape(ShapeContext& ctx) {
  const std::string& format = ctx.attrs().String("data_format");
  if (format != "NHWC" && format != "NCHW" && format != "NDHWC" && format != "NCDHW") {
    return Invalid("data_format must be NHWC, NCHW, NDHWC or NCDHW, but is \"", format, "\"");
  }
  ASSIGN_OR_RETURN(Shape x, ctx.ShapeOfRank(0, static_cast<int>(format.size())));
  Dim& channels = x[static_cast<int>(format.find('C'))];
  const bool reads_moments =
      !ctx.attrs().Bool("is_training") || ctx.attrs().Float("exponential_avg_factor") != 1;
  for (int input = 1; input < (reads_moments ? 5 : 3); ++input) {
    ASSIGN_OR_RETURN(const Shape vector, ctx.ShapeOfRank(input, 1));
    const std::optional<Dim> both = Unify(channels, vector[0]);
    if (!both) {
      return Invalid(ArgumentName(ctx, input), " has ", vector[0], " elements, but x has ",
                     channels, " channels");
    }
    channels = *both;
  }
  for (int output = 1; output < 5; ++output) ctx.output(output).shape = Shape{channels};
  if (ctx.num_outputs() > 5) ctx.output(5).shape = Shape::Scalar();  // Unused on a CPU.
  return ctx.SetShape(x);
}

// A batch norm, then maybe the sum with a side input, then maybe a Relu.
absl::Status BatchNormExShape(ShapeContext& ctx) {
  constexpr int kSideInput = 5;
  RETURN_IF_ERROR(BatchNormShape(ctx));
  const std::string& activation = ctx.attrs().String("activation_mode");
  if (activation != "Identity" && activation != "Relu") {
    return Invalid("activation_mode must be Identity or Relu, but is \"", activation, "\"");
  }
  if (ctx.num_inputs() == kSideInput) return absl::OkStatus();
  if (ctx.num_inputs() > kSideInput + 1) return Invalid("there may be only one side input");
  return CheckLikeResult(ctx, kSideInput, ctx.output(0).shape);
}

// The gradient has three inputs, all of the image's shape.
absl::Status ResponseNormShape(ShapeContext& ctx) {
  const int64_t radius = ctx.attrs().Int("depth_radius");
  if (radius < 0 || !std::in_range<int32_t>(radius)) {
    return Invalid("depth_radius must be from 0 to 2^31 - 1, but is ", radius);
  }
  ASSIGN_OR_RETURN(const Shape image, ctx.ShapeOfRank(0, 4));
  for (int i = 1; i < ctx.num_inputs(); ++i) RETURN_IF_ERROR(CheckLikeResult(ctx, i, image));
  return ctx.SetShape(image);
}

}  // namespace

OpSpecs NormalizationOps() {
  constexpr Trait kNormalizes = Trait::kBatchNorm | Trait::kCompilable;
  return {
      {"Softmax", SoftmaxShape, Trait::kCompilable | Trait::kTrustsValues},
      {"LogSoftmax", SoftmaxShape, Trait::kCompilable},
      {"FusedBatchNorm", BatchNormShape, kNormalizes},
      {"FusedBatchNormV2", BatchNormShape, kNormalizes},
      {"FusedBatchNormV3", BatchNormShape, kNormalizes},
      {"_FusedBatchNormEx", BatchNormExShape, Trait::kCompilable},
      {"LRN", ResponseNormShape, Trait::kCompilable},
      {"LRNGrad", ResponseNormShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
