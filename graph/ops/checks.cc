// Ops that test a condition, fail a run on purpose, or print.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status ScalarInputShape(ShapeContext& ctx) { return ctx.ShapeOfRank(0, 0).status(); }

absl::Status ToBoolShape(ShapeContext& ctx) { return ctx.SetShape(Shape::Scalar()); }

}  // namespace

OpSpecs CheckOps() {
  return {
      {"ToBool", ToBoolShape, Trait::kCompilable},
      {"Assert", ScalarInputShape, Trait::kDebug},
      {"CheckNumerics", UnchangedShape, Trait::kDebug},
      {"CheckNumericsV2", UnchangedShape, Trait::kDebug},
      {"Print", UnchangedShape, Trait::kDebug},
      {"PrintV2", ScalarInputShape, Trait::kDebug},
  };
}

}  // namespace graphopt
