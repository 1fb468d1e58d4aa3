// Ops on ragged tensors, which are flat values and the positions at which their rows start.

#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status RaggedRangeShape(ShapeContext& ctx) {
  Dim rows;
  bool all_scalars = true;
  for (int i = 0; i < ctx.num_inputs(); ++i) {
    if (ctx.shape(i).rank() == 0) continue;
    all_scalars = false;
    ASSIGN_OR_RETURN(const Shape vector, ctx.ShapeOfRank(i, 1));
    const std::optional<Dim> common = Unify(rows, vector[0]);
    if (!common) return Invalid("the vectors have the lengths ", rows, " and ", vector[0]);
    rows = *common;
  }
  ctx.output(1).shape = Shape::OfRank(1);
  return ctx.SetShape({all_scalars ? 2 : rows + 1});
}

}  // namespace

OpSpecs RaggedOps() { return {{"RaggedRange", RaggedRangeShape}}; }

}  // namespace graphopt
