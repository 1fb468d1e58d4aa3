#include "kernels/containers/tensor_list.h"

#include <algorithm>
#include <array>

#include "graph/limits.h"
#include "kernels/containers/items.h"
#include "kernels/sole_owner.h"

namespace graphopt {
namespace {

constexpr int kBitsPerLevel = 4;
constexpr int kFanOut = 1 << kBitsPerLevel;

using Link = std::shared_ptr<void>;  // To a Branch, or at height 0 to a Tensor.
using Branch = std::array<Link, kFanOut>;

int64_t Capacity(int height) { return int64_t{1} << (height * kBitsPerLevel); }

int SlotOf(int64_t index, int height) {
  return static_cast<int>(index >> ((height - 1) * kBitsPerLevel)) % kFanOut;
}

// The branch behind `link`, after making sure that no other list shares it.
Branch& OwnBranch(Link& link) {
  if (link == nullptr) {
    link = std::make_shared<Branch>();
  } else if (!IsSoleOwner(link)) {
    link = std::make_shared<Branch>(*static_cast<const Branch*>(link.get()));
  }
  return *static_cast<Branch*>(link.get());
}

absl::StatusOr<Tensor> AddEither(const Tensor* a, const Tensor* b) {
  if (a == nullptr || b == nullptr) return a == nullptr ? *b : *a;
  return AddValues(*a, *b);
}

}  // namespace

absl::StatusOr<const TensorList*> TensorList::Of(const Tensor& handle) {
  return ObjectOf<TensorList>(handle, "a list");
}

absl::StatusOr<Tensor> TensorList::IntoHandle() && {
  if (size_ > MostItemsOfList()) {
    return limits::tensor_bytes.Refuse(absl::StrCat("a list of ", size_, " items"));
  }
  return HandleOf(DType::kVariant, std::make_shared<TensorList>(std::move(*this)));
}

const Tensor* TensorList::Get(int64_t index) const {
  if (index >= Capacity(height_)) return nullptr;
  const void* node = root_.get();
  for (int height = height_; height > 0 && node != nullptr; --height) {
    node = (*static_cast<const Branch*>(node))[SlotOf(index, height)].get();
  }
  return static_cast<const Tensor*>(node);
}

absl::Status TensorList::Set(int64_t index, Tensor item) {
  if (index < 0 || index >= kMaxSize) return Invalid("a list cannot have the index ", index);
  RETURN_IF_ERROR(CheckItemType(dtype_, item.dtype()));
  RETURN_IF_ERROR(CheckItemShape(element_shape_, item.dims()));
  RETURN_IF_ERROR(Admit(item));
  for (; index >= Capacity(height_); ++height_) {
    if (root_ != nullptr) root_ = std::make_shared<Branch>(Branch{std::move(root_)});
  }
  Link* link = &root_;
  for (int height = height_; height > 0; --height) link = &OwnBranch(*link)[SlotOf(index, height)];
  *link = std::make_shared<Tensor>(std::move(item));
  size_ = std::max(size_, index + 1);
  return absl::OkStatus();
}

void TensorList::Resize(int64_t size) {
  const bool drops_items = size < std::min(size_, Capacity(height_));
  size_ = size;
  if (!drops_items) return;
  // Cuts off all that is right of the path to the first item dropped, and that item.
  Link* link = &root_;
  for (int height = height_; *link != nullptr && size % Capacity(height) != 0; --height) {
    Branch& branch = OwnBranch(*link);
    link = &branch[SlotOf(size, height)];
    std::fill(link + 1, branch.data() + kFanOut, nullptr);
  }
  *link = nullptr;
}

absl::StatusOr<Tensor> TensorList::Plus(const Tensor& other) const {
  ASSIGN_OR_RETURN(const TensorList* right, Of(other));
  RETURN_IF_ERROR(CheckItemType(dtype_, right->dtype()));
  if (size_ != right->size()) {
    return Invalid("cannot add lists of ", size_, " and ", right->size(), " items");
  }
  ASSIGN_OR_RETURN(Shape shape, MergeItemShapes(element_shape_, right->element_shape()));
  TensorList sum(dtype_, std::move(shape));
  sum.Resize(size_);
  for (int64_t i = 0; i < size_; ++i) {
    if (Get(i) == nullptr && right->Get(i) == nullptr) continue;
    ASSIGN_OR_RETURN(Tensor item, AddEither(Get(i), right->Get(i)));
    RETURN_IF_ERROR(sum.Set(i, std::move(item)));
  }
  return std::move(sum).IntoHandle();
}

absl::StatusOr<Tensor> TensorList::Zeros() const {
  TensorList zeros(dtype_, element_shape_);
  zeros.Resize(size_);
  Tensor zero;  // Plain neighbours of one shape share it.
  for (int64_t i = 0; i < size_; ++i) {
    const Tensor* item = Get(i);
    if (item == nullptr) continue;
    if (dtype_ == DType::kVariant || !zero.valid() || zero.dims() != item->dims()) {
      ASSIGN_OR_RETURN(zero, ZerosLikeValue(*item));
    }
    RETURN_IF_ERROR(zeros.Set(i, zero));
  }
  return std::move(zeros).IntoHandle();
}

}  // namespace graphopt
