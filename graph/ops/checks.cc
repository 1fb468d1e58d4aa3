// Ops that fail a run on purpose.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status AssertShape(ShapeContext& ctx) { return ctx.ShapeOfRank(0, 0).status(); }

}  // namespace

OpSpecs CheckOps() { return {{"Assert", AssertShape}, {"CheckNumerics", UnchangedShape}}; }

}  // namespace graphopt
