// Vectors of lists, and the ops that work on each list of one.

#include <memory>
#include <vector>

#include "kernels/containers/items.h"
#include "kernels/containers/kernels.h"
#include "kernels/containers/tensor_list.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

using Lists = std::vector<TensorList>;

absl::StatusOr<Lists> ListsOf(const Tensor& handle) {
  ASSIGN_OR_RETURN(const std::vector<Tensor> elements, VariantArray::ElementsOf(handle));
  Lists lists;
  for (const Tensor& element : elements) {
    ASSIGN_OR_RETURN(const TensorList* list, TensorList::Of(element));
    lists.push_back(*list);
  }
  return lists;
}

// Gives the lists in the shape of input 0.
absl::Status GiveLists(Lists lists, const TensorCall& call) {
  std::vector<Tensor> handles(lists.size());
  for (size_t i = 0; i < lists.size(); ++i) {
    ASSIGN_OR_RETURN(handles[i], std::move(lists[i]).IntoHandle());
  }
  ASSIGN_OR_RETURN(call.outputs[0], VariantArray::Of(call.input(0).dims(), std::move(handles)));
  return absl::OkStatus();
}

absl::Status CheckAxis(const AttrMap& attrs) {
  const int64_t axis = attrs.Int("axis");
  return axis == 0 || axis == -1 ? absl::OkStatus() : Invalid("a vector has no axis ", axis);
}

absl::Status Pack(const AttrMap& attrs, const TensorCall& call) {
  if (call.input(0).rank() != 0)
    return absl::UnimplementedError("only scalar variants can be packed");
  RETURN_IF_ERROR(CheckAxis(attrs));
  auto item = [&](int64_t i) { return call.inputs[i]; };
  ASSIGN_OR_RETURN(call.outputs[0],
                   StackItems(DType::kVariant, Shape(), std::ssize(call.inputs), item, call.pool));
  return absl::OkStatus();
}

absl::Status Unpack(const AttrMap& attrs, const TensorCall& call) {
  RETURN_IF_ERROR(CheckRank(call.input(0), 1, "value"));
  RETURN_IF_ERROR(CheckAxis(attrs));
  ASSIGN_OR_RETURN(const std::vector<Tensor> items, Unstack(call.input(0)));
  if (items.size() != call.outputs.size()) {
    return Invalid("num is ", call.outputs.size(), ", but there are ", items.size(), " variants");
  }
  std::ranges::copy(items, call.outputs.begin());
  return absl::OkStatus();
}

absl::Status Append(TensorList& list, const TensorList& more) {
  if (list.element_shape() != more.element_shape()) {
    return Invalid("the element shapes ", list.element_shape(), " and ", more.element_shape(),
                   " differ");
  }
  const int64_t start = list.size();
  if (more.size() > TensorList::kMaxSize - start) return Invalid("the joined list is too long");
  list.Resize(start + more.size());
  for (int64_t i = 0; i < more.size(); ++i) {
    if (const Tensor* item = more.Get(i)) RETURN_IF_ERROR(list.Set(start + i, *item));
  }
  return absl::OkStatus();
}

absl::Status ConcatLists(const AttrMap& attrs, const TensorCall& call) {
  if (call.input(0).dims() != call.input(1).dims()) {
    return Invalid("input_a is ", call.input(0), ", but input_b is ", call.input(1));
  }
  ASSIGN_OR_RETURN(Lists fronts, ListsOf(call.input(0)));
  ASSIGN_OR_RETURN(const Lists backs, ListsOf(call.input(1)));
  for (size_t i = 0; i < fronts.size(); ++i) {
    RETURN_IF_ERROR(CheckItemType(fronts[i].dtype(), attrs.Type("element_dtype")));
    RETURN_IF_ERROR(CheckItemType(backs[i].dtype(), attrs.Type("element_dtype")));
    RETURN_IF_ERROR(Append(fronts[i], backs[i]));
  }
  return GiveLists(std::move(fronts), call);
}

absl::Status PushBackBatch(const TensorCall& call) {
  RETURN_IF_ERROR(CheckRank(call.input(0), 1, "input_handles"));
  ASSIGN_OR_RETURN(Lists lists, ListsOf(call.input(0)));
  ASSIGN_OR_RETURN(const std::vector<Tensor> items, Unstack(call.input(1)));
  if (items.size() != lists.size()) {
    return Invalid("there are ", lists.size(), " lists for the slices of ", call.input(1));
  }
  for (size_t i = 0; i < lists.size(); ++i) {
    RETURN_IF_ERROR(lists[i].Set(lists[i].size(), items[i]));
  }
  return GiveLists(std::move(lists), call);
}

}  // namespace

void AddListBatchKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"Pack/variant", WithAttrs<Pack>},
      {"Unpack/variant", WithAttrs<Unpack>},
      {"TensorListConcatLists", WithAttrs<ConcatLists>},
      {"TensorListPushBackBatch", Plain<PushBackBatch>},
  });
}

}  // namespace graphopt
