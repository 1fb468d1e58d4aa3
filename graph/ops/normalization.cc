// Softmax and batch norm.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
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

}  // namespace

OpSpecs NormalizationOps() {
  constexpr Trait kNormalizes = Trait::kBatchNorm | Trait::kCompilable;
  return {
      {"Softmax", SoftmaxShape, Trait::kCompilable},
      {"LogSoftmax", SoftmaxShape, Trait::kCompilable},
      {"FusedBatchNorm", BatchNormShape, kNormalizes},
      {"FusedBatchNormV2", BatchNormShape, kNormalizes},
      {"FusedBatchNormV3", BatchNormShape, kNormalizes},
  };
}

}  // namespace graphopt
