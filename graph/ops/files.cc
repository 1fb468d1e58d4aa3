// Ops on checkpoints and other files. Their kernels check their inputs.

#include <string>

#include "absl/status/statusor.h"
#include "graph/io/tensor_part.h"
#include "graph/ops/families.h"
#include "graph/shape_context.h"

namespace graphopt {
namespace {

absl::Status NoResult(ShapeContext& /*ctx*/) { return absl::OkStatus(); }

absl::Status OneString(ShapeContext& ctx) { return ctx.SetShape(Shape::Of({})); }

// Only a slice says what shape it has.
absl::Status RestoredShapes(ShapeContext& ctx) {
  const Tensor* const slices = ctx.Constant(2);
  for (int i = 0; slices != nullptr && slices->size() == ctx.num_outputs() && i < ctx.num_outputs();
       ++i) {
    const absl::StatusOr<TensorPart> part = TensorPart::Parse(slices->data<std::string>()[i]);
    if (part.ok()) ctx.output(i).shape = Shape::Of(part->dims());
  }
  return absl::OkStatus();
}

}  // namespace

OpSpecs FileOps() {
  return {
      {"SaveV2", NoResult},    {"RestoreV2", RestoredShapes},  {"MergeV2Checkpoints", NoResult},
      {"ReadFile", OneString}, {"ShardedFilename", OneString}, {"ShardedFilespec", OneString},
  };
}

}  // namespace graphopt
