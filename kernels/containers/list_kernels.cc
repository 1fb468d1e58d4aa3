// The TensorList ops.

#include <vector>

#include "graph/ops/leading_size.h"
#include "kernels/containers/items.h"
#include "kernels/containers/kernels.h"
#include "kernels/containers/tensor_list.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

absl::StatusOr<Shape> ParseElementShape(const Tensor& tensor) {
  if (!IsIndex(tensor.dtype()) || tensor.rank() > 1 || tensor.size() > kMaxRank) {
    return Invalid("element_shape must be a short i32 or i64 vector, but is ", tensor);
  }
  const Dims sizes = tensor.Integers();
  if (tensor.rank() == 0) {
    if (sizes[0] == -1) return Shape();
    return Invalid("a scalar element_shape must be -1, but is ", sizes[0]);
  }
  for (const int64_t size : sizes) {
    if (size < -1) return Invalid("element_shape has the size ", size);
  }
  return Shape::Of(sizes);
}

absl::StatusOr<Shape> ElementShapeWith(const TensorList& list, const Tensor& element_shape) {
  ASSIGN_OR_RETURN(const Shape given, ParseElementShape(element_shape));
  return MergeItemShapes(list.element_shape(), given);
}

// Input 0, whose items must be of the node's dtype.
absl::StatusOr<const TensorList*> InputList(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, TensorList::Of(call.input(0)));
  RETURN_IF_ERROR(CheckItemType(list->dtype(), attrs.Type("element_dtype")));
  return list;
}

absl::Status CheckIndex(const TensorList& list, int64_t index) {
  if (index >= 0 && index < list.size()) return absl::OkStatus();
  return Invalid("index ", index, " is not in a list of ", list.size(), " items");
}

absl::StatusOr<int32_t> SizeScalar(const Tensor& tensor, std::string_view name, int least = 0) {
  ASSIGN_OR_RETURN(const int32_t size, Int32Scalar(tensor, name));
  if (size < least) return Invalid(name, " must be ", least, " or more, but is ", size);
  return size;
}

absl::Status Give(TensorList&& list, const TensorCall& call) {
  ASSIGN_OR_RETURN(call.outputs[0], std::move(list).IntoHandle());
  return absl::OkStatus();
}

absl::Status GiveItems(DType dtype, Shape shape, std::vector<Tensor> items,
                       const TensorCall& call) {
  TensorList list(dtype, std::move(shape));
  for (Tensor& item : items) RETURN_IF_ERROR(list.Set(list.size(), std::move(item)));
  return Give(std::move(list), call);
}

// What an unset item reads as.
absl::StatusOr<Tensor> ZeroItem(DType dtype, const Shape& shape) {
  if (shape.fully_known()) return ZerosOf(dtype, shape.Sizes());
  return Invalid("the item is unset, and the element shape ", shape, " is not fully known");
}

absl::Status Empty(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const int32_t max_size, Int32Scalar(call.input(1), "max_num_elements"));
  ASSIGN_OR_RETURN(Shape shape, ParseElementShape(call.input(0)));
  return Give({attrs.Type("element_dtype"), std::move(shape), max_size}, call);
}

absl::Status Reserve(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(Shape shape, ParseElementShape(call.input(0)));
  ASSIGN_OR_RETURN(const int32_t size, SizeScalar(call.input(1), "num_elements"));
  TensorList list(attrs.Type("element_dtype"), std::move(shape));
  list.Resize(size);
  return Give(std::move(list), call);
}

// The `element_shape` of a list of the slices of `whole`, even if there are none.
absl::StatusOr<Shape> ShapeForSlices(const Tensor& whole, const Tensor& element_shape) {
  ASSIGN_OR_RETURN(Shape shape, ParseElementShape(element_shape));
  RETURN_IF_ERROR(MergeItemShapes(shape, WithoutLeadingSize(Shape::Of(whole.dims()))).status());
  return shape;
}

absl::Status FromTensor(const TensorCall& call) {
  ASSIGN_OR_RETURN(Shape shape, ShapeForSlices(call.input(0), call.input(1)));
  ASSIGN_OR_RETURN(std::vector<Tensor> items, Unstack(call.input(0)));
  return GiveItems(call.input(0).dtype(), std::move(shape), std::move(items), call);
}

absl::Status Split(const TensorCall& call) {
  ASSIGN_OR_RETURN(Shape shape, ParseElementShape(call.input(1)));
  if (shape.rank() == 0) return Invalid("element_shape must not be that of a scalar");
  ASSIGN_OR_RETURN(std::vector<Tensor> items, SplitRows(call.input(0), call.input(2)));
  return GiveItems(call.input(0).dtype(), std::move(shape), std::move(items), call);
}

absl::Status ScatterInto(TensorList list, const Tensor& whole, const Tensor& indices,
                         const TensorCall& call) {
  ASSIGN_OR_RETURN(std::vector<Tensor> items, UnstackFor(whole, indices));
  for (size_t i = 0; i < items.size(); ++i) {
    RETURN_IF_ERROR(list.Set(indices.data<int32_t>()[i], std::move(items[i])));
  }
  return Give(std::move(list), call);
}

absl::Status Scatter(const TensorCall& call) {
  ASSIGN_OR_RETURN(Shape shape, ShapeForSlices(call.input(0), call.input(2)));
  TensorList list(call.input(0).dtype(), std::move(shape));
  if (call.inputs.size() > 3) {
    ASSIGN_OR_RETURN(const int32_t size, SizeScalar(call.input(3), "num_elements", -1));
    if (size >= 0) {
      list.Resize(size);
      for (const int32_t index : call.input(1).flat<int32_t>()) {
        RETURN_IF_ERROR(CheckIndex(list, index));
      }
    }
  }
  return ScatterInto(std::move(list), call.input(0), call.input(1), call);
}

absl::Status ScatterIntoExisting(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, InputList(attrs, call));
  return ScatterInto(*list, call.input(1), call.input(2), call);
}

absl::Status GiveWith(TensorList list, int64_t index, const Tensor& item, const TensorCall& call) {
  RETURN_IF_ERROR(list.Set(index, item));
  return Give(std::move(list), call);
}

absl::Status SetItem(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, TensorList::Of(call.input(0)));
  ASSIGN_OR_RETURN(const int32_t index, Int32Scalar(call.input(1), "index"));
  if (index >= list->size() && !attrs.Bool("resize_if_index_out_of_bounds")) {
    return CheckIndex(*list, index);
  }
  return GiveWith(*list, index, call.input(2), call);
}

absl::Status PushBack(const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, TensorList::Of(call.input(0)));
  if (list->max_size() != -1 && list->size() >= list->max_size()) {
    return Invalid("the list is full: max_num_elements is ", list->max_size());
  }
  return GiveWith(*list, list->size(), call.input(1), call);
}

absl::Status GiveResized(TensorList list, int64_t size, const TensorCall& call) {
  list.Resize(size);
  return Give(std::move(list), call);
}

absl::Status Resize(const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, TensorList::Of(call.input(0)));
  ASSIGN_OR_RETURN(const int32_t size, SizeScalar(call.input(1), "size"));
  return GiveResized(*list, size, call);
}

absl::Status PopBack(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, InputList(attrs, call));
  if (list->size() == 0) return Invalid("cannot pop from an empty list");
  if (const Tensor* item = list->Get(list->size() - 1)) {
    call.outputs[1] = *item;
  } else {
    ASSIGN_OR_RETURN(const Shape shape, ElementShapeWith(*list, call.input(1)));
    ASSIGN_OR_RETURN(call.outputs[1], ZeroItem(list->dtype(), shape));
  }
  return GiveResized(*list, list->size() - 1, call);
}

absl::Status GetItem(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, InputList(attrs, call));
  ASSIGN_OR_RETURN(const int32_t index, Int32Scalar(call.input(1), "index"));
  RETURN_IF_ERROR(CheckIndex(*list, index));
  if (const Tensor* item = list->Get(index)) {
    call.outputs[0] = *item;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Shape shape, ElementShapeWith(*list, call.input(2)));
  const int64_t others = shape.fully_known() ? 0 : list->size();
  for (int64_t i = 0; i < others; ++i) {
    if (const Tensor* other = list->Get(i)) {
      ASSIGN_OR_RETURN(shape, MergeItemShapes(shape, Shape::Of(other->dims())));
    }
  }
  ASSIGN_OR_RETURN(call.outputs[0], ZeroItem(list->dtype(), shape));
  return absl::OkStatus();
}

absl::Status Stack(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, InputList(attrs, call));
  const int64_t expected = attrs.Int("num_elements");
  if (expected != -1 && expected != list->size()) {
    return Invalid("num_elements is ", expected, ", but the list has ", list->size(), " items");
  }
  ASSIGN_OR_RETURN(Shape shape, ElementShapeWith(*list, call.input(1)));
  auto item = [&](int64_t i) { return list->Get(i); };
  ASSIGN_OR_RETURN(call.outputs[0],
                   StackItems(list->dtype(), std::move(shape), list->size(), item, call.pool));
  return absl::OkStatus();
}

absl::Status Gather(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, InputList(attrs, call));
  const std::span<const int32_t> indices = call.input(1).flat<int32_t>();
  for (const int32_t index : indices) RETURN_IF_ERROR(CheckIndex(*list, index));
  ASSIGN_OR_RETURN(Shape shape, ElementShapeWith(*list, call.input(2)));
  auto item = [&](int64_t i) { return list->Get(indices[i]); };
  ASSIGN_OR_RETURN(call.outputs[0], StackItems(list->dtype(), std::move(shape), std::ssize(indices),
                                               item, call.pool));
  return absl::OkStatus();
}

// The first size of the items that are set, if they agree on it.
Dim CommonLength(const TensorList& list) {
  Dim common;
  for (int64_t i = 0; i < list.size(); ++i) {
    const Tensor* item = list.Get(i);
    if (item == nullptr) continue;
    if (common.known() && !common.Is(item->dims()[0])) return {};
    common = item->dims()[0];
  }
  return common;
}

// The first size of each item. An unset one has what `given` says, or else `usual`.
absl::StatusOr<Tensor> LengthsOf(const TensorList& list, Dim usual,
                                 std::span<const int64_t> given) {
  ASSIGN_OR_RETURN(Tensor lengths, Tensor::Allocate(DType::kInt64, {list.size()}));
  for (int64_t i = 0; i < list.size(); ++i) {
    int64_t& length = lengths.data<int64_t>()[i];
    if (const Tensor* item = list.Get(i)) {
      length = item->dims()[0];
    } else if (i < std::ssize(given) || usual.known()) {
      length = i < std::ssize(given) ? given[i] : usual.value();
    } else {
      return Invalid("item ", i, " is unset, and leading_dims does not give its length");
    }
  }
  return lengths;
}

absl::Status Concat(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, InputList(attrs, call));
  Shape shape = attrs.Get<Shape>("element_shape");
  Dim usual;
  std::span<const int64_t> given;
  if (call.inputs.size() > 1) {
    ASSIGN_OR_RETURN(shape, ElementShapeWith(*list, call.input(1)));
    if (shape.rank() > 0) usual = shape[0];
    if (!usual.known()) given = call.input(2).flat<int64_t>();
  }
  if (shape.rank() == 0) return Invalid("scalars cannot be joined");
  const Shape partial = WithoutLeadingSize(shape);
  auto item = [&](int64_t i) { return list->Get(i); };
  ASSIGN_OR_RETURN(Dims slice, CommonSlice(partial, list->size(), item));
  if (!usual.known()) usual = CommonLength(*list);
  ASSIGN_OR_RETURN(call.outputs[1], LengthsOf(*list, usual, given));
  ASSIGN_OR_RETURN(call.outputs[0], ConcatItems(list->dtype(), std::move(slice),
                                                call.outputs[1].flat<int64_t>(), item));
  return absl::OkStatus();
}

absl::Status Length(const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, TensorList::Of(call.input(0)));
  call.outputs[0] = Tensor::Scalar(static_cast<int32_t>(list->size()));
  return absl::OkStatus();
}

absl::Status ElementShape(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const TensorList* list, TensorList::Of(call.input(0)));
  const DType dtype = attrs.Type("shape_type");
  if (!IsIndex(dtype)) return Invalid("shape_type must be i32 or i64, but is ", dtype);
  const Shape& shape = list->element_shape();
  call.outputs[0] = shape.has_rank() ? Tensor::OfIndices(dtype, {shape.rank()}, shape.Sizes())
                                     : Tensor::ScalarOf(dtype, -1);
  return absl::OkStatus();
}

absl::Status AddN(const TensorCall& call) {
  Tensor sum = call.input(0);
  for (const Tensor* term : call.inputs.subspan(1)) {
    ASSIGN_OR_RETURN(sum, AddValues(sum, *term));
  }
  call.outputs[0] = std::move(sum);
  return absl::OkStatus();
}

absl::Status ZerosLike(const TensorCall& call) {
  ASSIGN_OR_RETURN(call.outputs[0], ZerosLikeValue(call.input(0)));
  return absl::OkStatus();
}

}  // namespace

void AddTensorListKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"EmptyTensorList", WithAttrs<Empty>},
      {"TensorListReserve", WithAttrs<Reserve>},
      {"TensorListFromTensor", Plain<FromTensor>},
      {"TensorListSplit", Plain<Split>},
      {"TensorListScatter", Plain<Scatter>},
      {"TensorListScatterV2", Plain<Scatter>},
      {"TensorListScatterIntoExistingList", WithAttrs<ScatterIntoExisting>},
      {"TensorListSetItem", WithAttrs<SetItem>},
      {"TensorListPushBack", Plain<PushBack>},
      {"TensorListResize", Plain<Resize>},
      {"TensorListPopBack", WithAttrs<PopBack>},
      {"TensorListGetItem", WithAttrs<GetItem>},
      {"TensorListStack", WithAttrs<Stack>},
      {"TensorListGather", WithAttrs<Gather>},
      {"TensorListConcat", WithAttrs<Concat>},
      {"TensorListConcatV2", WithAttrs<Concat>},
      {"TensorListLength", Plain<Length>},
      {"TensorListElementShape", WithAttrs<ElementShape>},
      {"AddN/variant", Plain<AddN>},
      {"ZerosLike/variant", Plain<ZerosLike>},
  });
}

}  // namespace graphopt
