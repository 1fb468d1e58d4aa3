// The ops that hold a graph together and compute nothing: constants, inputs and outputs,
// identities, calls and control flow.

#include "graph/ops/structure.h"

#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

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
      {"PartitionedCall", nullptr, Trait::kCall},
      {"StatefulPartitionedCall", nullptr, Trait::kCall},
      {"SymbolicGradient", nullptr, Trait::kCall},
  };
  for (const char* name :
       {"Switch", "RefSwitch", "_SwitchN", "Merge", "RefMerge", "Enter", "RefEnter", "Exit",
        "RefExit", "NextIteration", "RefNextIteration", "LoopCond", "ControlTrigger"}) {
    specs.push_back({name, nullptr, Trait::kControlFlow});
  }
  return specs;
}

}  // namespace graphopt
