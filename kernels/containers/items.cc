#include "kernels/containers/items.h"

#include <utility>

#include "graph/limits.h"
#include "graph/status_macros.h"
#include "kernels/containers/variant.h"
#include "kernels/cpu/rows.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

absl::Status CheckHasSlices(const Tensor& whole) {
  if (whole.rank() == 0) return Invalid("a scalar cannot be taken apart");
  return CheckedByteSize(whole.dtype(), whole.dims()).status();
}

// The part of `whole` that has these sizes and starts at element `first`.
Tensor ViewOf(const Tensor& whole, int64_t first, Dims dims) {
  const size_t unit = SizeOf(whole.dtype());
  auto buffer = std::make_shared<Buffer>(whole.data<char>() + (first * unit),
                                         ElementCount(dims) * unit, [held = whole.buffer()] {});
  return {whole.dtype(), std::move(dims), std::move(buffer)};
}

void WriteItem(DType dtype, const Tensor* item, void* to, int64_t count) {
  if (item == nullptr) return ZeroRow(dtype, to, count);
  CopyRow(dtype, item->raw(), to, count);
}

absl::StatusOr<std::vector<Tensor>> UnstackVariants(const Tensor& whole) {
  if (whole.rank() == 1) return VariantArray::ElementsOf(whole);
  return absl::UnimplementedError(
      absl::StrCat("only a vector of variants can be taken apart, not ", whole));
}

absl::StatusOr<Tensor> StackVariants(Dims dims, ItemSource item) {
  std::vector<Tensor> elements;
  for (int64_t i = 0; i < dims[0]; ++i) {
    if (item(i) == nullptr) return Invalid("item ", i, " is not set");
    ASSIGN_OR_RETURN(const std::vector<Tensor> own, VariantArray::ElementsOf(*item(i)));
    elements.insert(elements.end(), own.begin(), own.end());
  }
  return VariantArray::Of(std::move(dims), std::move(elements));
}

// Makes `shape` agree with `dims`, and so fully known.
absl::Status Narrow(Shape& shape, std::span<const int64_t> dims) {
  if (!shape.Admits(dims)) {
    return Invalid("the items have both the shapes ", shape, " and ", Shape::Of(dims));
  }
  if (!shape.fully_known()) shape = Shape::Of(dims);
  return absl::OkStatus();
}

absl::StatusOr<Dims> KnownSizes(const Shape& shape) {
  if (shape.fully_known()) return shape.Sizes();
  return Invalid("no item is set, and the element shape ", shape, " is not fully known");
}

}  // namespace

absl::StatusOr<Tensor> IndexVector(DType dtype, std::span<const int64_t> values) {
  if (!IsIndex(dtype)) return NoKernelFor(dtype);
  ASSIGN_OR_RETURN(Tensor vector, Tensor::Allocate(dtype, {std::ssize(values)}));
  for (size_t i = 0; i < values.size(); ++i) {
    if (dtype == DType::kInt32 && !std::in_range<int32_t>(values[i])) {
      return Invalid(values[i], " does not fit in i32");
    }
    SetIndex(dtype, vector.raw(), i, values[i]);
  }
  return vector;
}

absl::Status CheckRank(const Tensor& tensor, int rank, std::string_view name) {
  if (tensor.rank() == rank) return absl::OkStatus();
  return Invalid(name, " must have rank ", rank, ", but is ", tensor);
}

absl::StatusOr<int32_t> Int32Scalar(const Tensor& tensor, std::string_view name) {
  if (tensor.rank() != 0) return CheckRank(tensor, 0, name);
  return *tensor.data<int32_t>();
}

absl::Status CheckItemType(DType held, DType given) {
  if (held == given) return absl::OkStatus();
  return Invalid("the items are ", held, ", not ", given);
}

absl::Status CheckItemShape(const Shape& held, const Dims& given) {
  if (held.Admits(given)) return absl::OkStatus();
  return Invalid("an item of shape ", Shape::Of(given), " does not fit the element shape ", held);
}

absl::StatusOr<Shape> MergeItemShapes(const Shape& a, const Shape& b) {
  if (std::optional<Shape> merged = Unify(a, b)) return *std::move(merged);
  return Invalid("the element shapes ", a, " and ", b, " are incompatible");
}

absl::StatusOr<Tensor> ZerosOf(DType dtype, Dims dims) {
  ASSIGN_OR_RETURN(Tensor zeros, Tensor::Allocate(dtype, std::move(dims)));
  ZeroRow(dtype, zeros.raw(), zeros.size());
  return zeros;
}

absl::StatusOr<Tensor> AddItems(const Tensor& a, const Tensor& b) {
  const RowUpdate add = RowUpdateFor(a.dtype(), RowOp::kAdd);
  if (add == nullptr || a.dtype() != b.dtype() || a.dims() != b.dims()) {
    return Invalid("cannot add items of ", a, " and ", b);
  }
  ASSIGN_OR_RETURN(Tensor sum, Tensor::Allocate(a.dtype(), a.dims()));
  CopyRow(a.dtype(), a.raw(), sum.raw(), a.size());
  add(b.raw(), sum.raw(), a.size());
  return sum;
}

int64_t MostItemsOfList() {
  constexpr int64_t kBytesOfItem = 256;  // However small it is.
  return limits::tensor_bytes.value / kBytesOfItem;
}

absl::StatusOr<std::vector<Tensor>> Unstack(const Tensor& whole) {
  if (whole.dtype() == DType::kVariant && whole.rank() > 0) return UnstackVariants(whole);
  RETURN_IF_ERROR(CheckHasSlices(whole));
  const int64_t count = whole.dims()[0];
  if (count > MostItemsOfList()) {
    return limits::tensor_bytes.Refuse(absl::StrCat("a list of the slices of ", whole));
  }
  const Dims slice(whole.dims().begin() + 1, whole.dims().end());
  std::vector<Tensor> slices(count);
  for (int64_t i = 0; i < count; ++i) slices[i] = ViewOf(whole, i * ElementCount(slice), slice);
  return slices;
}

absl::StatusOr<std::vector<Tensor>> UnstackFor(const Tensor& whole, const Tensor& indices) {
  RETURN_IF_ERROR(CheckRank(indices, 1, "indices"));
  if (whole.rank() > 0 && whole.dims()[0] != indices.size()) {
    return Invalid("there are ", indices.size(), " indices for the slices of ", whole);
  }
  return Unstack(whole);
}

absl::StatusOr<std::vector<Tensor>> SplitRows(const Tensor& whole, const Tensor& lengths) {
  RETURN_IF_ERROR(CheckHasSlices(whole));
  RETURN_IF_ERROR(CheckRank(lengths, 1, "lengths"));
  auto mismatch = [&] { return Invalid("lengths do not add up to the first size of ", whole); };
  Dims dims = whole.dims();
  const int64_t width = DenseStrides(dims)[0];
  std::vector<Tensor> parts;
  int64_t done = 0;
  for (const int64_t length : lengths.flat<int64_t>()) {
    if (length < 0) return Invalid("lengths has the negative length ", length);
    if (length > whole.dims()[0] - done) return mismatch();
    dims[0] = length;
    parts.push_back(ViewOf(whole, done * width, dims));
    done += length;
  }
  if (done != whole.dims()[0]) return mismatch();
  return parts;
}

absl::StatusOr<Tensor> StackItems(DType dtype, Shape shape, int64_t count, ItemSource item,
                                  ThreadPool& pool) {
  for (int64_t i = 0; i < count; ++i) {
    if (const Tensor* set = item(i)) RETURN_IF_ERROR(Narrow(shape, set->dims()));
  }
  if (dtype == DType::kVariant && !shape.has_rank()) shape = Shape::Scalar();
  ASSIGN_OR_RETURN(Dims dims, KnownSizes(shape));
  dims.insert(dims.begin(), count);
  if (dtype == DType::kVariant) return StackVariants(std::move(dims), item);
  ASSIGN_OR_RETURN(Tensor stacked, Tensor::Allocate(dtype, dims));
  const RowLayout rows(dtype, DenseStrides(dims)[0]);
  pool.ParallelFor(count, 16 + (rows.width() / 4), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      WriteItem(dtype, item(i), rows.At(stacked.raw(), i), rows.width());
    }
  });
  return stacked;
}

absl::StatusOr<Dims> CommonSlice(Shape slice, int64_t count, ItemSource item) {
  for (int64_t i = 0; i < count; ++i) {
    const Tensor* set = item(i);
    if (set == nullptr) continue;
    if (set->rank() == 0) return Invalid("item ", i, " is a scalar, which cannot be joined");
    RETURN_IF_ERROR(Narrow(slice, std::span(set->dims()).subspan(1)));
  }
  return KnownSizes(slice);
}

absl::StatusOr<Tensor> ConcatItems(DType dtype, Dims slice, std::span<const int64_t> lengths,
                                   ItemSource item) {
  int64_t total = 0;
  for (const int64_t length : lengths) {
    if (length < 0 || __builtin_add_overflow(total, length, &total)) {
      return Invalid("cannot join an item of length ", length);
    }
  }
  slice.insert(slice.begin(), total);
  ASSIGN_OR_RETURN(Tensor joined, Tensor::Allocate(dtype, slice));
  const RowLayout rows(dtype, DenseStrides(slice)[0]);
  int64_t done = 0;
  for (int64_t i = 0; i < std::ssize(lengths); done += lengths[i++]) {
    WriteItem(dtype, item(i), rows.At(joined.raw(), done), lengths[i] * rows.width());
  }
  return joined;
}

}  // namespace graphopt
