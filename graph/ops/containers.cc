// TensorList, TensorArray, Stack and Optional. Their kernels check what they are given; these rules
// only pass on what is known of the items' shapes.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/ops/leading_size.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"

namespace graphopt {
namespace {

// What an `element_shape` input spells out, in which -1 stands for an unknown size or rank.
Shape ElementShape(ShapeContext& ctx, int input) {
  if (ctx.shape(input).rank() != 1) return {};
  std::optional<DimVector> sizes = ctx.Elements(input);
  if (!sizes || sizes->size() >= kMaxRank) return {};
  for (Dim& size : *sizes) {
    if (size.known() && size.value() < 0) size = Dim();
  }
  return Shape(*std::move(sizes));
}

// Both describe the items. Where they disagree the kernel decides, so nothing is known.
Shape Merged(const Shape& a, const Shape& b) { return Unify(a, b).value_or(Shape()); }

Shape ItemShape(ShapeContext& ctx, int element_shape) {
  return Merged(ctx.held_shape(0), ElementShape(ctx, element_shape));
}

Dim LengthOf(const Shape& vector) { return vector.rank() == 1 ? vector[0] : Dim(); }

absl::Status SetList(ShapeContext& ctx, const Shape& items) {
  ctx.output(0).held_shape = WithoutSymbols(items);
  return ctx.SetShape(Shape::Scalar());
}

template <int element_shape>
absl::Status NewListShape(ShapeContext& ctx) {
  return SetList(ctx, ElementShape(ctx, element_shape));
}

absl::Status ChangedListShape(ShapeContext& ctx) { return SetList(ctx, ctx.held_shape(0)); }

absl::Status ScalarResult(ShapeContext& ctx) { return ctx.SetShape(Shape::Scalar()); }

absl::Status NothingKnown(ShapeContext& /*ctx*/) { return absl::OkStatus(); }

absl::Status GetItemShape(ShapeContext& ctx) { return ctx.SetShape(ItemShape(ctx, 2)); }

absl::Status PopBackShape(ShapeContext& ctx) {
  ctx.output(1).shape = ItemShape(ctx, 1);
  return ChangedListShape(ctx);
}

absl::Status ListStackShape(ShapeContext& ctx) {
  const int64_t count = ctx.attrs().Int("num_elements");
  return ctx.SetShape(WithLeadingSize(count < 0 ? Dim() : Dim(count), ItemShape(ctx, 1)));
}

absl::Status ListGatherShape(ShapeContext& ctx) {
  return ctx.SetShape(WithLeadingSize(LengthOf(ctx.shape(1)), ItemShape(ctx, 2)));
}

absl::Status ListElementShapeShape(ShapeContext& ctx) {
  const Shape& items = ctx.held_shape(0);
  if (!items.has_rank()) return absl::OkStatus();
  ctx.output(0).shape = Shape{items.rank()};
  ctx.SetElements(0, items.dims());
  return absl::OkStatus();
}

absl::Status SetConcatenated(ShapeContext& ctx, const Shape& slice) {
  ctx.output(1).shape = Shape::OfRank(1);
  return ctx.SetShape(WithLeadingSize(Dim(), Merged(slice, WithoutLeadingSize(ctx.held_shape(0)))));
}

absl::Status ListConcatShape(ShapeContext& ctx) {
  const Shape items =
      ctx.num_inputs() > 1 ? ElementShape(ctx, 1) : ctx.attrs().Get<Shape>("element_shape");
  return SetConcatenated(ctx, WithoutLeadingSize(items));
}

absl::Status SetArray(ShapeContext& ctx, const Shape& items) {
  ctx.output(0).held_shape = items;
  ctx.output(1).shape = Shape::Scalar();
  return ctx.SetShape(Shape{2});  // As in TensorFlow, where it once was two names.
}

absl::Status NewArrayShape(ShapeContext& ctx) {
  return SetArray(ctx, ctx.attrs().Get<Shape>("element_shape"));
}

absl::Status ArrayGradShape(ShapeContext& ctx) {
  return SetArray(ctx, ctx.num_inputs() > 2 ? Shape() : ctx.held_shape(0));
}

absl::Status ArrayReadShape(ShapeContext& ctx) { return ctx.SetShape(ctx.held_shape(0)); }

absl::Status ArrayGatherShape(ShapeContext& ctx) {
  const Shape items = Merged(ctx.held_shape(0), ctx.attrs().Get<Shape>("element_shape"));
  return ctx.SetShape(WithLeadingSize(LengthOf(ctx.shape(1)), items));
}

absl::Status ArrayConcatShape(ShapeContext& ctx) {
  return SetConcatenated(ctx, ctx.attrs().Get<Shape>("element_shape_except0"));
}

absl::Status OptionalValueShape(ShapeContext& ctx) {
  const std::vector<Shape>& shapes = ctx.attrs().List("output_shapes").shapes;
  if (std::ssize(shapes) != ctx.num_outputs()) {
    return Invalid("output_shapes must have ", ctx.num_outputs(), " shapes, but has ",
                   shapes.size());
  }
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape = shapes[i];
  return absl::OkStatus();
}

absl::Status StackPushShape(ShapeContext& ctx) { return ctx.SetShape(ctx.shape(1)); }

}  // namespace

OpSpecs ContainerOps() {
  return {
      {"EmptyTensorList", NewListShape<0>},
      {"TensorListReserve", NewListShape<0>},
      {"TensorListFromTensor", NewListShape<1>},
      {"TensorListSplit", NewListShape<1>},
      {"TensorListScatter", NewListShape<2>},
      {"TensorListScatterV2", NewListShape<2>},
      {"TensorListScatterIntoExistingList", ChangedListShape},
      {"TensorListSetItem", ChangedListShape},
      {"TensorListPushBack", ChangedListShape},
      {"TensorListResize", ChangedListShape},
      {"TensorListPopBack", PopBackShape},
      {"TensorListGetItem", GetItemShape},
      {"TensorListStack", ListStackShape},
      {"TensorListGather", ListGatherShape},
      {"TensorListConcat", ListConcatShape},
      {"TensorListConcatV2", ListConcatShape},
      {"TensorListConcatLists", UnchangedShape},
      {"TensorListPushBackBatch", UnchangedShape},
      {"TensorListLength", ScalarResult},
      {"TensorListElementShape", ListElementShapeShape},
      {"TensorArrayV3", NewArrayShape},
      {"TensorArrayGradV3", ArrayGradShape},
      {"TensorArrayGradWithShape", ArrayGradShape},
      {"TensorArrayReadV3", ArrayReadShape},
      {"TensorArrayGatherV3", ArrayGatherShape},
      {"TensorArrayConcatV3", ArrayConcatShape},
      {"TensorArrayWriteV3", ScalarResult},
      {"TensorArrayScatterV3", ScalarResult},
      {"TensorArraySplitV3", ScalarResult},
      {"TensorArraySizeV3", ScalarResult},
      {"TensorArrayCloseV3", NothingKnown},
      {"OptionalFromValue", ScalarResult},
      {"OptionalNone", ScalarResult},
      {"OptionalHasValue", ScalarResult},
      {"OptionalGetValue", OptionalValueShape},
      {"StackV2", ScalarResult},
      {"StackPushV2", StackPushShape},
      {"StackPopV2", NothingKnown},
      {"StackCloseV2", NothingKnown},
  };
}

}  // namespace graphopt
