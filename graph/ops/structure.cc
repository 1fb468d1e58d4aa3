// The ops that hold a graph together and compute nothing: constants, inputs and outputs,
// identities, calls and control flow.

#include "graph/ops/structure.h"

#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"

namespace graphopt {
namespace {

absl::Status ConstShape(ShapeContext& ctx) {
  const auto* value = ctx.attrs().Find<Tensor>("value");
  if (value == nullptr) return absl::OkStatus();  // Of a dtype that only passes through.
  if (value->dtype() != ctx.output(0).dtype) {
    return Invalid("dtype is ", ctx.output(0).dtype, ", but the value is ", *value);
  }
  ctx.output(0) = ValueType::Of(*value);
  return absl::OkStatus();
}

absl::Status PlaceholderShape(ShapeContext& ctx) {
  return ctx.SetShape(ctx.attrs().Get<Shape>("shape"));
}

absl::Status PlaceholderWithDefaultShape(ShapeContext& ctx) {
  const auto& declared = ctx.attrs().Get<Shape>("shape");
  const std::optional<Shape> both = Unify(declared, ctx.shape(0));
  if (!both) return Invalid("the default has shape ", ctx.shape(0), ", not ", declared);
  return ctx.SetShape(*both);
}

absl::Status ArgumentShape(ShapeContext& ctx) {
  ctx.output(0).held_shape = ctx.attrs().Get<Shape>(kHeldShapeAttr);
  return ctx.SetShape(ctx.attrs().Get<Shape>(kArgumentShapeAttr));
}

absl::Status IdentityShape(ShapeContext& ctx) {
  for (int i = 0; i < ctx.num_outputs(); ++i) {
    ctx.output(i).shape = ctx.shape(i);
    ctx.output(i).held_shape = ctx.held_shape(i);
    if (auto elements = ctx.ElementsToFollow(i)) ctx.SetElements(i, *std::move(elements));
  }
  return absl::OkStatus();
}

// What is known of a value holds wherever it is live. A variable may change its shape meanwhile.
absl::Status RoutedShape(ShapeContext& ctx) {
  if (ctx.op().inputs[0].is_ref) return absl::OkStatus();
  for (int i = 0; i < ctx.num_outputs(); ++i) {
    ctx.output(i).shape = ctx.shape(0);
    ctx.output(i).held_shape = ctx.held_shape(0);
    if (const Tensor* constant = ctx.Constant(0)) ctx.output(i).constant = *constant;
  }
  return absl::OkStatus();
}

// NextIteration has no rule, so nothing is known of a loop's Merge.
absl::Status MergeShape(ShapeContext& ctx) {
  ctx.output(1).shape = Shape::Scalar();
  if (ctx.num_inputs() == 0) return absl::OkStatus();
  Shape shape = ctx.shape(0);
  for (int i = 1; i < ctx.num_inputs(); ++i) shape = Either(shape, ctx.shape(i));
  return ctx.SetShape(std::move(shape));
}

absl::Status RecordedShapes(ShapeContext& ctx) {
  const std::vector<Shape>& shapes = ctx.attrs().List(kResultShapesAttr).shapes;
  if (std::ssize(shapes) != 2 * ctx.num_outputs()) return absl::OkStatus();
  for (int i = 0; i < ctx.num_outputs(); ++i) {
    ctx.output(i).shape = shapes[i];
    ctx.output(i).held_shape = shapes[ctx.num_outputs() + i];
  }
  return absl::OkStatus();
}

absl::Status NoResults(ShapeContext& /*ctx*/) { return absl::OkStatus(); }

}  // namespace

OpSpecs StructureOps() {
  constexpr Trait kForwarding = Trait::kIdentity | Trait::kView | Trait::kCompilable;
  OpSpecs specs = {
      {"Const", ConstShape, Trait::kCompilable},
      {"Placeholder", PlaceholderShape, Trait::kInput},
      {"PlaceholderV2", PlaceholderShape, Trait::kInput},
      {"PlaceholderWithDefault", PlaceholderWithDefaultShape, Trait::kInput | Trait::kView},
      {"_Recv", ArgumentShape, Trait::kInput},
      {"_Arg", ArgumentShape, Trait::kInput},
      {"_Send", NoResults, Trait::kOutput},
      {"_Retval", NoResults, Trait::kOutput},
      {"NoOp", NoResults},
      {"Identity", IdentityShape, kForwarding},
      {"Snapshot", IdentityShape, kForwarding},
      {"StopGradient", IdentityShape, kForwarding},
      {"PreventGradient", IdentityShape, kForwarding},
      {"IdentityN", IdentityShape, Trait::kIdentity},
      {"BatchFunction", RecordedShapes, Trait::kCall},  // Each run is a batch of its own.
      {"PartitionedCall", RecordedShapes, Trait::kCall},
      {"StatefulPartitionedCall", RecordedShapes, Trait::kCall},
      {"SymbolicGradient", nullptr, Trait::kCall},
  };
  for (const char* name :
       {"If", "StatelessIf", "Case", "StatelessCase", "While", "StatelessWhile"}) {
    specs.push_back({name, RecordedShapes});
  }
  for (const char* name :
       {"Switch", "RefSwitch", "_SwitchN", "Enter", "RefEnter", "Exit", "RefExit"}) {
    specs.push_back({name, RoutedShape, Trait::kControlFlow});
  }
  specs.push_back({"Merge", MergeShape, Trait::kControlFlow});
  for (const char* name :
       {"RefMerge", "NextIteration", "RefNextIteration", "LoopCond", "ControlTrigger"}) {
    specs.push_back({name, nullptr, Trait::kControlFlow});
  }
  return specs;
}

}  // namespace graphopt
