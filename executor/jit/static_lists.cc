#include "executor/jit/static_lists.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"

namespace graphopt {

struct StaticList {
  DType dtype;
  Shape element_shape;
  std::vector<StaticValue> items;
  int64_t max_size = -1;
};

namespace {

constexpr int64_t kMostItems = 8192;

using Results = absl::StatusOr<std::vector<StaticValue>>;

absl::Status Require(bool holds) {
  return holds ? absl::OkStatus()
               : absl::UnimplementedError("this use of a list is left to the plain kernel");
}

StaticValue ValueOf(StaticList list) {
  return {.list = std::make_shared<StaticList>(std::move(list))};
}

class ListOp {
 public:
  ListOp(const Node& node, std::span<const StaticValue> inputs, StaticGraph& graph)
      : node_(node), inputs_(inputs), graph_(graph) {}

  Results Empty() {
    ASSIGN_OR_RETURN(Shape shape, ShapeAt(0));
    ASSIGN_OR_RETURN(const int64_t max_size, ScalarAt(1));
    return Give({dtype(), std::move(shape), {}, max_size});
  }

  Results Reserve() {
    ASSIGN_OR_RETURN(Shape shape, ShapeAt(0));
    ASSIGN_OR_RETURN(const int64_t size, ScalarAt(1));
    RETURN_IF_ERROR(Require(size >= 0 && size <= kMostItems));
    return Give({dtype(), std::move(shape), std::vector<StaticValue>(size)});
  }

  Results FromTensor() {
    ASSIGN_OR_RETURN(Shape shape, ShapeAt(1));
    RETURN_IF_ERROR(Require(inputs_[0].tensor >= 0));
    Dims dims = DimsOf(inputs_[0]);
    RETURN_IF_ERROR(Require(!dims.empty() && dims[0] <= kMostItems && ElementCount(dims) > 0));
    StaticList list = {dtype(), std::move(shape)};
    const int64_t size = std::exchange(dims[0], 1);
    std::vector<AxisWalk> walks(dims.size());
    for (int axis = 0; axis < std::ssize(dims); ++axis) walks[axis].input_axis = axis;
    for (; walks[0].begin < size; ++walks[0].begin) {
      const StaticValue slice =
          Emit({.kind = OpKind::kRestride, .inputs = {inputs_[0].tensor}, .walks = walks}, dtype(),
               dims);
      list.items.push_back(Emit({.kind = OpKind::kReshape, .inputs = {slice.tensor}}, dtype(),
                                {dims.begin() + 1, dims.end()}));
    }
    RETURN_IF_ERROR(Require(Fits(list.items[0], list)));
    return Give(std::move(list));
  }

  Results GetItem() {
    ASSIGN_OR_RETURN(const StaticList* list, ListAt(0));
    ASSIGN_OR_RETURN(const int64_t index, ScalarAt(1));
    RETURN_IF_ERROR(Require(index >= 0 && index < std::ssize(list->items)));
    ASSIGN_OR_RETURN(const StaticValue item, ItemOrZeros(*list, index, 2));
    return std::vector{item};
  }

  Results SetItem() {
    ASSIGN_OR_RETURN(const StaticList* list, ListAt(0));
    ASSIGN_OR_RETURN(const int64_t index, ScalarAt(1));
    const bool may_grow = node_.attrs().Bool("resize_if_index_out_of_bounds");
    RETURN_IF_ERROR(Require(index < (may_grow ? kMostItems : std::ssize(list->items))));
    return GiveWith(*list, index, inputs_[2]);
  }

  Results PushBack() {
    ASSIGN_OR_RETURN(const StaticList* list, ListAt(0));
    RETURN_IF_ERROR(Require(list->max_size == -1 || std::ssize(list->items) < list->max_size));
    return GiveWith(*list, std::ssize(list->items), inputs_[1]);
  }

  Results PopBack() {
    ASSIGN_OR_RETURN(const StaticList* list, ListAt(0));
    RETURN_IF_ERROR(Require(!list->items.empty()));
    ASSIGN_OR_RETURN(const StaticValue item, ItemOrZeros(*list, std::ssize(list->items) - 1, 1));
    StaticList rest = *list;
    rest.items.pop_back();
    return std::vector{ValueOf(std::move(rest)), item};
  }

  Results Stack() {
    ASSIGN_OR_RETURN(const StaticList* list, ListAt(0));
    ASSIGN_OR_RETURN(const Shape shape, ItemShape(*list, 1));
    const int64_t expected = node_.attrs().Int("num_elements");
    RETURN_IF_ERROR(
        Require(IsReal(dtype()) && (expected == -1 || expected == std::ssize(list->items))));
    Dims dims = shape.Sizes();
    dims.insert(dims.begin(), std::ssize(list->items));
    RETURN_IF_ERROR(Require(ElementCount(dims) > 0));
    StaticOp stack = {.kind = OpKind::kConcat};
    for (const StaticValue& item : list->items) {
      stack.inputs.push_back((item.is_set() ? item : Zeros(dtype(), shape.Sizes())).tensor);
    }
    return std::vector{Emit(std::move(stack), dtype(), dims)};
  }

  Results Length() {
    ASSIGN_OR_RETURN(const StaticList* list, ListAt(0));
    return Give(Tensor::Scalar(static_cast<int32_t>(list->items.size())));
  }

  Results ElementShape() {
    ASSIGN_OR_RETURN(const StaticList* list, ListAt(0));
    const DType type = node_.attrs().Type("shape_type");
    RETURN_IF_ERROR(Require(IsIndex(type)));
    const Shape& shape = list->element_shape;
    return Give(shape.has_rank() ? Tensor::OfIndices(type, {shape.rank()}, shape.Sizes())
                                 : Tensor::ScalarOf(type, -1));
  }

  Results ZerosLike() {
    ASSIGN_OR_RETURN(const StaticList* list, ListAt(0));
    RETURN_IF_ERROR(Require(IsReal(list->dtype)));
    StaticList zeros = {list->dtype, list->element_shape, list->items};
    for (StaticValue& item : zeros.items) {
      if (item.is_set()) item = Zeros(list->dtype, DimsOf(item));
    }
    return Give(std::move(zeros));
  }

  Results AddN() {
    ASSIGN_OR_RETURN(const StaticList* first, ListAt(0));
    StaticList sum = {first->dtype, first->element_shape, first->items};
    for (int input = 1; input < std::ssize(inputs_); ++input) {
      ASSIGN_OR_RETURN(const StaticList* term, ListAt(input));
      RETURN_IF_ERROR(Require(IsFloating(sum.dtype) && term->dtype == sum.dtype &&
                              term->items.size() == sum.items.size()));
      RETURN_IF_ERROR(Refine(sum.element_shape, term->element_shape));
      for (size_t i = 0; i < sum.items.size(); ++i)
        RETURN_IF_ERROR(AddItem(sum, sum.items[i], term->items[i]));
    }
    return Give(std::move(sum));
  }

 private:
  DType dtype() const { return node_.attrs().Type("element_dtype"); }
  Dims DimsOf(const StaticValue& value) const { return graph_.tensors[value.tensor].dims; }

  absl::StatusOr<const StaticList*> ListAt(int input) const {
    const StaticList* const list = inputs_[input].list.get();
    RETURN_IF_ERROR(Require(list != nullptr && (node_.attrs().Find("element_dtype") == nullptr ||
                                                list->dtype == dtype())));
    return list;
  }

  absl::StatusOr<Tensor> ConstantAt(int input) const {
    RETURN_IF_ERROR(Require(inputs_[input].tensor >= 0));
    const Tensor& value = graph_.tensors[inputs_[input].tensor].value;
    if (!value.valid())
      return absl::FailedPreconditionError("a list's size or index is not a constant");
    RETURN_IF_ERROR(Require(IsIndex(value.dtype())));
    return value;
  }

  absl::StatusOr<int64_t> ScalarAt(int input) const {
    ASSIGN_OR_RETURN(const Tensor value, ConstantAt(input));
    RETURN_IF_ERROR(Require(value.rank() == 0));
    return value.Integers()[0];
  }

  absl::StatusOr<Shape> ShapeAt(int input) const {
    ASSIGN_OR_RETURN(const Tensor value, ConstantAt(input));
    const Dims sizes = value.Integers();
    if (value.rank() == 0 && sizes[0] == -1) return Shape();
    RETURN_IF_ERROR(Require(value.rank() == 1 && value.size() <= kMaxRank &&
                            std::ranges::all_of(sizes, [](int64_t size) { return size >= -1; })));
    return Shape::Of(sizes);
  }

  static absl::Status Refine(Shape& shape, const Shape& other) {
    const std::optional<Shape> both = Unify(shape, other);
    if (both) shape = *both;
    return Require(both.has_value());
  }

  // The one shape that the list, its items and the op's `shape_input` agree on.
  absl::StatusOr<Shape> ItemShape(const StaticList& list, int shape_input) const {
    ASSIGN_OR_RETURN(Shape shape, ShapeAt(shape_input));
    RETURN_IF_ERROR(Refine(shape, list.element_shape));
    for (const StaticValue& item : list.items) {
      if (item.tensor >= 0) RETURN_IF_ERROR(Refine(shape, Shape::Of(DimsOf(item))));
    }
    RETURN_IF_ERROR(Require(shape.ElementCount().known()));
    return shape;
  }

  absl::StatusOr<StaticValue> ItemOrZeros(const StaticList& list, int64_t index, int shape_input) {
    if (list.items[index].is_set()) return list.items[index];
    ASSIGN_OR_RETURN(const Shape shape, ItemShape(list, shape_input));
    // PopBack does not ask the other items for the shape.
    RETURN_IF_ERROR(Require(IsReal(list.dtype) && !node_.Is("TensorListPopBack") &&
                            !shape.ElementCount().Is(0)));
    return Zeros(list.dtype, shape.Sizes());
  }

  bool Fits(const StaticValue& item, const StaticList& list) const {
    if (item.list != nullptr) return list.dtype == DType::kVariant && list.element_shape.Admits({});
    return graph_.tensors[item.tensor].dtype == list.dtype &&
           list.element_shape.Admits(DimsOf(item));
  }

  absl::Status AddItem(const StaticList& list, StaticValue& sum, const StaticValue& term) {
    if (!sum.is_set()) {
      sum = term;
    } else if (term.is_set()) {
      RETURN_IF_ERROR(Require(DimsOf(sum) == DimsOf(term) && ElementCount(DimsOf(sum)) > 0));
      sum =
          Emit({.kind = OpKind::kMap, .inputs = {sum.tensor, term.tensor}, .elementwise = "AddV2"},
               list.dtype, DimsOf(sum));
    }
    return Require(!sum.is_set() || Fits(sum, list));
  }

  StaticValue Emit(StaticOp op, DType type, const Dims& dims) {
    op.node = &node_;
    return {graph_.Emit(std::move(op), type, dims)};
  }

  // One zero, under strides of 0.
  StaticValue Zeros(DType type, const Dims& dims) {
    StaticOp op = {.kind = OpKind::kRestride,
                   .inputs = {graph_.AddConstant(Tensor::ScalarOf(type, 0).Reshaped({1}))}};
    op.walks.resize(dims.size(), {0, 0, 0});
    return Emit(std::move(op), type, dims);
  }

  Results GiveWith(StaticList list, int64_t index, const StaticValue& item) const {
    RETURN_IF_ERROR(Require(index >= 0 && index < kMostItems && Fits(item, list)));
    if (index >= std::ssize(list.items)) list.items.resize(index + 1);
    list.items[index] = item;
    return Give(std::move(list));
  }

  static Results Give(StaticList list) { return std::vector{ValueOf(std::move(list))}; }
  Results Give(const Tensor& constant) {
    return std::vector{StaticValue{graph_.AddConstant(constant)}};
  }

  const Node& node_;
  std::span<const StaticValue> inputs_;
  StaticGraph& graph_;
};

using Method = Results (ListOp::*)();

Method MethodOf(const Node& node) {
  static const absl::NoDestructor<absl::flat_hash_map<std::string_view, Method>> kByName({
      {"EmptyTensorList", &ListOp::Empty},
      {"TensorListReserve", &ListOp::Reserve},
      {"TensorListFromTensor", &ListOp::FromTensor},
      {"TensorListGetItem", &ListOp::GetItem},
      {"TensorListSetItem", &ListOp::SetItem},
      {"TensorListPushBack", &ListOp::PushBack},
      {"TensorListPopBack", &ListOp::PopBack},
      {"TensorListStack", &ListOp::Stack},
      {"TensorListLength", &ListOp::Length},
      {"TensorListElementShape", &ListOp::ElementShape},
  });
  if (node.num_outputs() == 1 && node.type().dtype == DType::kVariant) {
    if (node.Is("AddN")) return &ListOp::AddN;
    if (node.Is("ZerosLike")) return &ListOp::ZerosLike;
  }
  const auto found = kByName->find(node.op().name);
  return found == kByName->end() ? nullptr : found->second;
}

}  // namespace

bool IsListOp(const Node& node) { return MethodOf(node) != nullptr; }

absl::StatusOr<std::vector<StaticValue>> ApplyListOp(const Node& node,
                                                     std::span<const StaticValue> inputs,
                                                     StaticGraph& graph) {
  ListOp op(node, inputs, graph);
  return (op.*MethodOf(node))();
}

}  // namespace graphopt
