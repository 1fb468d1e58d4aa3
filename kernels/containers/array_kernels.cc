// TensorArray and Stack: the containers of TF1 loops, which change in place. Each lives as long as
// its handle.

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "graph/limits.h"
#include "kernels/containers/items.h"
#include "kernels/containers/kernels.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

// Kernels hold the mutex while they use the rest.
struct Container : Object {
  std::mutex mutex;
  DType dtype = DType::kUnknown;
  bool closed = false;
};

struct Stack : Container {
  static constexpr std::string_view kKind = "a stack";

  int64_t max_size = -1;  // Negative if there is none.
  std::vector<Tensor> items;
};

struct TensorArray : Container {
  static constexpr std::string_view kKind = "a TensorArray";

  struct Item {
    Dims dims;
    Tensor value;  // None for zeros, and once it is cleared.
    bool was_read = false;
  };

  absl::Status Write(int64_t index, const Tensor& value);
  absl::StatusOr<Tensor> Read(int64_t index);
  absl::Status OutOfRange(int64_t index) const {
    return Invalid("index ", index, " is not in a TensorArray of size ", size);
  }

  int64_t size = 0;
  std::optional<int64_t> split_size;  // A gradient joins only the items that a split wrote.
  Shape element_shape;
  bool grows = false;
  bool clears_after_read = true;
  bool has_identical_shapes = false;
  bool is_gradient = false;  // Then writes to one index add up.
  bool has_sums = false;
  absl::flat_hash_map<int64_t, Item> items;  // Those that were written.
  std::map<std::string, Tensor> gradients;   // Handles, by source.
};

absl::Status TensorArray::Write(int64_t index, const Tensor& value) {
  if (index < 0 || index >= (grows ? INT32_MAX : size)) return OutOfRange(index);
  RETURN_IF_ERROR(CheckItemType(dtype, value.dtype()));
  RETURN_IF_ERROR(CheckItemShape(element_shape, value.dims()));
  if (has_identical_shapes && !element_shape.fully_known()) element_shape = Shape::Of(value.dims());
  size = std::max(size, index + 1);
  const auto [entry, is_new] = items.try_emplace(index, Item{value.dims(), value});
  if (is_new) return absl::OkStatus();
  Item& item = entry->second;
  if (item.was_read) return Invalid("cannot write to index ", index, ": it has already been read");
  if (!is_gradient) return Invalid("index ", index, " has already been written to");
  RETURN_IF_ERROR(CheckItemShape(Shape::Of(item.dims), value.dims()));
  has_sums |= item.value.valid();
  ASSIGN_OR_RETURN(item.value, item.value.valid() ? AddItems(item.value, value) : value);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> TensorArray::Read(int64_t index) {
  if (index < 0 || index >= (is_gradient ? INT32_MAX : size)) return OutOfRange(index);
  auto entry = items.find(index);
  if (entry == items.end()) {
    // As in TensorFlow, the gradient of an item that was never written is a scalar.
    const Shape shape = is_gradient && index < size ? Shape::Scalar() : element_shape;
    if (!shape.fully_known()) {
      return Invalid("index ", index, " was never written, and the element shape ", shape,
                     " is not fully known");
    }
    size = std::max(size, index + 1);
    entry = items.try_emplace(index, Item{shape.Sizes()}).first;
  }
  Item& item = entry->second;
  if (item.was_read && clears_after_read) {
    return Invalid("cannot read index ", index, " twice, because clear_after_read is set");
  }
  // As in TensorFlow, strings have no zero.
  if (!item.value.valid() && dtype == DType::kString && std::ranges::count(item.dims, 0) == 0) {
    return Invalid("index ", index, " of a TensorArray of strings was never written");
  }
  item.was_read = true;
  if (!item.value.valid()) return ZerosOf(dtype, item.dims);
  return clears_after_read ? std::exchange(item.value, {}) : item.value;
}

// Runs a kernel on the container in input 0, which must be open.
template <typename T, absl::Status (*run)(T&, const AttrMap&, const TensorCall&)>
absl::Status RunLocked(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(T* const container, ObjectOf<T>(call.input(0), T::kKind));
  const std::scoped_lock lock(container->mutex);
  if (container->closed) return Invalid("cannot use ", T::kKind, " that has been closed");
  return run(*container, attrs, call);
}

template <typename T>
absl::Status Close(const TensorCall& call) {
  ASSIGN_OR_RETURN(T* const container, ObjectOf<T>(call.input(0), T::kKind));
  const std::scoped_lock lock(container->mutex);
  container->closed = true;
  container->items.clear();
  return absl::OkStatus();
}

Tensor HandleOfArray(std::shared_ptr<TensorArray> array) {
  return HandleOf(DType::kResource, std::move(array), {2});
}

// The flow only orders ops. It is the last input of those that write.
absl::Status PassFlow(const TensorCall& call) {
  call.outputs[0] = *call.inputs.back();
  return absl::OkStatus();
}

absl::Status NewArray(const AttrMap& attrs, const TensorCall& call) {
  auto array = std::make_shared<TensorArray>();
  ASSIGN_OR_RETURN(array->size, Int32Scalar(call.input(0), "size"));
  if (array->size < 0) return Invalid("size is negative: ", array->size);
  array->dtype = attrs.Type("dtype");
  array->element_shape = attrs.Get<Shape>("element_shape");
  array->grows = attrs.Bool("dynamic_size");
  array->clears_after_read = attrs.Bool("clear_after_read");
  array->has_identical_shapes = attrs.Bool("identical_element_shapes");
  call.outputs[0] = HandleOfArray(std::move(array));
  call.outputs[1] = Tensor::Scalar(0.0F);
  return absl::OkStatus();
}

// Zeros like the items of `array`, with `prefix` before each shape.
std::shared_ptr<TensorArray> GradientOf(const TensorArray& array, const Dims& prefix) {
  auto prefixed = [&](Dims dims) {
    dims.insert(dims.begin(), prefix.begin(), prefix.end());
    return dims;
  };
  auto gradient = std::make_shared<TensorArray>();
  gradient->dtype = array.dtype;
  gradient->size = array.size;
  gradient->split_size = array.split_size;
  gradient->has_identical_shapes = array.has_identical_shapes;
  gradient->is_gradient = true;
  if (array.element_shape.has_rank()) {
    gradient->element_shape = Shape::Of(prefixed(array.element_shape.Sizes()));
  }
  for (const auto& [index, item] : array.items) gradient->items[index].dims = prefixed(item.dims);
  return gradient;
}

absl::Status Gradient(TensorArray& array, const AttrMap& attrs, const TensorCall& call) {
  if (array.has_sums) return Invalid("a TensorArray that added up writes has no gradient");
  Dims prefix;
  if (call.inputs.size() > 2) {
    RETURN_IF_ERROR(CheckRank(call.input(2), 1, "shape_to_prepend"));
    prefix = call.input(2).Integers();
    RETURN_IF_ERROR(CheckedByteSize(DType::kBool, prefix).status());
  }
  array.grows = false;
  Tensor& handle = array.gradients[attrs.String("source")];
  if (!handle.valid()) handle = HandleOfArray(GradientOf(array, prefix));
  call.outputs[0] = handle;
  call.outputs[1] = Tensor::Scalar(0.0F);
  return absl::OkStatus();
}

absl::Status Write(TensorArray& array, const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(const int32_t index, Int32Scalar(call.input(1), "index"));
  RETURN_IF_ERROR(array.Write(index, call.input(2)));
  return PassFlow(call);
}

absl::Status Scatter(TensorArray& array, const AttrMap& /*attrs*/, const TensorCall& call) {
  RETURN_IF_ERROR(CheckItemType(array.dtype, call.input(2).dtype()));
  ASSIGN_OR_RETURN(const std::vector<Tensor> items, UnstackFor(call.input(2), call.input(1)));
  for (size_t i = 0; i < items.size(); ++i) {
    RETURN_IF_ERROR(array.Write(call.input(1).data<int32_t>()[i], items[i]));
  }
  return PassFlow(call);
}

absl::Status Split(TensorArray& array, const AttrMap& /*attrs*/, const TensorCall& call) {
  RETURN_IF_ERROR(CheckItemType(array.dtype, call.input(1).dtype()));
  ASSIGN_OR_RETURN(const std::vector<Tensor> items, SplitRows(call.input(1), call.input(2)));
  const int64_t count = std::ssize(items);
  if (count < array.size || (count > array.size && !array.grows)) {
    return Invalid("there are ", count, " lengths for a TensorArray of size ", array.size);
  }
  if (!array.is_gradient) array.split_size = count;
  for (int64_t i = 0; i < count; ++i) RETURN_IF_ERROR(array.Write(i, items[i]));
  return PassFlow(call);
}

absl::Status Read(TensorArray& array, const AttrMap& attrs, const TensorCall& call) {
  RETURN_IF_ERROR(CheckItemType(array.dtype, attrs.Type("dtype")));
  ASSIGN_OR_RETURN(const int32_t index, Int32Scalar(call.input(1), "index"));
  ASSIGN_OR_RETURN(call.outputs[0], array.Read(index));
  return absl::OkStatus();
}

absl::Status CheckDecidesShape(int64_t count, const Shape& shape) {
  if (count > 0 || shape.fully_known()) return absl::OkStatus();
  return absl::UnimplementedError(
      absl::StrCat("there are no items, and the element shape ", shape, " is not fully known"));
}

absl::Status Gather(TensorArray& array, const AttrMap& attrs, const TensorCall& call) {
  RETURN_IF_ERROR(CheckItemType(array.dtype, attrs.Type("dtype")));
  const auto& shape = attrs.Get<Shape>("element_shape");
  ASSIGN_OR_RETURN(array.element_shape, MergeItemShapes(array.element_shape, shape));
  RETURN_IF_ERROR(CheckRank(call.input(1), 1, "indices"));
  RETURN_IF_ERROR(CheckDecidesShape(call.input(1).size(), shape));
  std::vector<Tensor> items;
  for (const int32_t index : call.input(1).flat<int32_t>()) {
    ASSIGN_OR_RETURN(items.emplace_back(), array.Read(index));
  }
  auto item = [&](int64_t i) { return &items[i]; };
  ASSIGN_OR_RETURN(call.outputs[0],
                   StackItems(array.dtype, shape, std::ssize(items), item, call.pool));
  return absl::OkStatus();
}

absl::Status Concat(TensorArray& array, const AttrMap& attrs, const TensorCall& call) {
  constexpr int64_t kBytesOfItem = 512;  // Of reading one that was never written, however small.
  RETURN_IF_ERROR(CheckItemType(array.dtype, attrs.Type("dtype")));
  const auto& partial = attrs.Get<Shape>("element_shape_except0");
  const int64_t count = array.is_gradient ? array.split_size.value_or(array.size) : array.size;
  RETURN_IF_ERROR(CheckDecidesShape(count, partial));
  if (count - std::ssize(array.items) > limits::tensor_bytes.value / kBytesOfItem) {
    return limits::tensor_bytes.Refuse(absl::StrCat("joining a TensorArray of size ", count));
  }
  std::vector<Tensor> items;
  for (int64_t i = 0; i < count; ++i) {
    ASSIGN_OR_RETURN(items.emplace_back(), array.Read(i));
  }
  auto item = [&](int64_t i) { return &items[i]; };
  ASSIGN_OR_RETURN(Dims slice, CommonSlice(partial, count, item));
  ASSIGN_OR_RETURN(call.outputs[1], Tensor::Allocate(DType::kInt64, {count}));
  const std::span<int64_t> lengths = call.outputs[1].flat<int64_t>();
  for (int64_t i = 0; i < count; ++i) lengths[i] = items[i].dims()[0];
  ASSIGN_OR_RETURN(call.outputs[0], ConcatItems(array.dtype, std::move(slice), lengths, item));
  return absl::OkStatus();
}

absl::Status Size(TensorArray& array, const AttrMap& /*attrs*/, const TensorCall& call) {
  call.outputs[0] = Tensor::Scalar(static_cast<int32_t>(array.size));
  return absl::OkStatus();
}

absl::Status NewStack(const AttrMap& attrs, const TensorCall& call) {
  auto stack = std::make_shared<Stack>();
  stack->dtype = attrs.Type("elem_type");
  ASSIGN_OR_RETURN(stack->max_size, Int32Scalar(call.input(0), "max_size"));
  call.outputs[0] = HandleOf(DType::kResource, std::move(stack));
  return absl::OkStatus();
}

absl::Status Push(Stack& stack, const AttrMap& /*attrs*/, const TensorCall& call) {
  RETURN_IF_ERROR(CheckItemType(stack.dtype, call.input(1).dtype()));
  if (std::ssize(stack.items) == stack.max_size) {
    return Invalid("the stack is full: max_size is ", stack.max_size);
  }
  call.outputs[0] = stack.items.emplace_back(call.input(1));
  return absl::OkStatus();
}

absl::Status Pop(Stack& stack, const AttrMap& attrs, const TensorCall& call) {
  RETURN_IF_ERROR(CheckItemType(stack.dtype, attrs.Type("elem_type")));
  if (stack.items.empty()) return Invalid("cannot pop from an empty stack");
  call.outputs[0] = std::move(stack.items.back());
  stack.items.pop_back();
  return absl::OkStatus();
}

}  // namespace

void AddTensorArrayKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"TensorArrayV3", WithAttrs<NewArray>},
      {"TensorArrayGradV3", WithAttrs<RunLocked<TensorArray, Gradient>>},
      {"TensorArrayGradWithShape", WithAttrs<RunLocked<TensorArray, Gradient>>},
      {"TensorArrayWriteV3", WithAttrs<RunLocked<TensorArray, Write>>},
      {"TensorArrayScatterV3", WithAttrs<RunLocked<TensorArray, Scatter>>},
      {"TensorArraySplitV3", WithAttrs<RunLocked<TensorArray, Split>>},
      {"TensorArrayReadV3", WithAttrs<RunLocked<TensorArray, Read>>},
      {"TensorArrayGatherV3", WithAttrs<RunLocked<TensorArray, Gather>>},
      {"TensorArrayConcatV3", WithAttrs<RunLocked<TensorArray, Concat>>},
      {"TensorArraySizeV3", WithAttrs<RunLocked<TensorArray, Size>>},
      {"TensorArrayCloseV3", Plain<Close<TensorArray>>},
      {"StackV2", WithAttrs<NewStack>},
      {"StackPushV2", WithAttrs<RunLocked<Stack, Push>>},
      {"StackPopV2", WithAttrs<RunLocked<Stack, Pop>>},
      {"StackCloseV2", Plain<Close<Stack>>},
  });
}

}  // namespace graphopt
