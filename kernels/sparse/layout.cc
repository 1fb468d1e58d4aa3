// Ops that move the entries of sparse tensors. No index is used as an address here, so one outside
// the shape is no error, as in TensorFlow.

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

// `wanted`, with its -1 replaced so that it has `size` elements.
absl::StatusOr<Dims> ResolveShape(const Dims& wanted, int64_t size) {
  Dims shape = wanted;
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  ASSIGN_OR_RETURN(const int64_t given, DenseSize(shape));
  if (open == shape.end() ? given != size : given == 0 || size % given != 0) {
    return Invalid(size, " elements do not make the shape [", absl::StrJoin(wanted, ","), "]");
  }
  if (open != shape.end()) *open = size / given;
  return shape;
}

absl::Status Reshape(const AttrMap& /*attrs*/, const TensorCall& call) {
  const Tensor& indices = call.input(0);
  const Dims from = call.input(1).Integers();
  ASSIGN_OR_RETURN(const int64_t size, DenseSize(from));
  ASSIGN_OR_RETURN(const Dims to, ResolveShape(call.input(2).Integers(), size));
  call.outputs[1] = Tensor::OfIndices(DType::kInt64, {std::ssize(to)}, to);
  if (from == to) {
    call.outputs[0] = indices;
    return absl::OkStatus();
  }
  const int64_t count = indices.dims()[0];
  if (count > 0 && size == 0) return Invalid("a tensor of no elements has ", count, " entries");
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kInt64, {count, std::ssize(to)}));
  if (call.outputs[0].size() == 0) return absl::OkStatus();
  const Dims strides = DenseStrides(to);
  auto* next = call.outputs[0].data<int64_t>();
  for (int64_t entry = 0; entry < count; ++entry) {
    int64_t flat = FlatIndex({indices.data<int64_t>() + (entry * from.size()), from.size()}, from);
    for (const int64_t stride : strides) {
      *next++ = flat / stride;
      flat %= stride;
    }
  }
  return absl::OkStatus();
}

absl::Status Reorder(const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::Read(call));
  ASSIGN_OR_RETURN(const SparseTensor sorted, sparse.Sorted());
  call.outputs[0] = sorted.indices;
  call.outputs[1] = sorted.values;
  return absl::OkStatus();
}

absl::StatusOr<Dims> JoinedShape(std::span<const SparseTensor> parts, int axis) {
  Dims joined = parts[0].shape;
  for (const SparseTensor& part : parts.subspan(1)) {
    Dims aligned = part.shape;
    aligned[axis] = joined[axis];
    if (aligned != joined ||
        __builtin_add_overflow(joined[axis], part.shape[axis], &joined[axis])) {
      return Invalid("the shapes ", Shape::Of(parts[0].shape), " and ", Shape::Of(part.shape),
                     " cannot be joined along axis ", axis);
    }
  }
  return joined;
}

absl::Status Concat(const AttrMap& attrs, const TensorCall& call) {
  std::vector<SparseTensor> parts(call.inputs.size() / 3);
  int64_t count = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    ASSIGN_OR_RETURN(parts[i], SparseTensor::Read(call, i, parts.size()));
    count += parts[i].count();
  }
  const DType dtype = parts[0].values.dtype();
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(attrs.Int("concat_dim"), parts[0].rank()));
  ASSIGN_OR_RETURN(const Dims shape, JoinedShape(parts, axis));
  ASSIGN_OR_RETURN(const SparseTensor whole, SparseTensor::Allocate(dtype, count, shape));
  int64_t place = 0;
  uint64_t offset = 0;
  for (const SparseTensor& part : parts) {
    CopyRow(dtype, part.values.raw(), RowLayout(dtype, 1).At(whole.values.raw(), place),
            part.count());
    for (int64_t entry = 0; entry < part.count(); ++entry, ++place) {
      std::ranges::copy(part.index(entry), whole.index(place).begin());
      whole.index(place)[axis] += offset;
    }
    offset += part.shape[axis];
  }
  ASSIGN_OR_RETURN(const SparseTensor sorted, whole.Sorted());
  sorted.WriteTo(call);
  return absl::OkStatus();
}

// A box's start and size are not negative.
bool IsInBox(std::span<const int64_t> index, const Dims& start, const Dims& size) {
  for (size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] < start[axis] || index[axis] - start[axis] >= size[axis]) return false;
  }
  return true;
}

// The entries that are `inside` a box, counted from its corner.
absl::StatusOr<SparseTensor> Cut(const SparseTensor& sparse, std::span<const int64_t> inside,
                                 const Dims& start, const Dims& size) {
  ASSIGN_OR_RETURN(SparseTensor box, sparse.Select(inside));
  for (int axis = 0; axis < box.rank(); ++axis) {
    box.shape[axis] = std::clamp<int64_t>(sparse.shape[axis] - start[axis], 0, size[axis]);
    for (size_t entry = 0; entry < inside.size(); ++entry) box.index(entry)[axis] -= start[axis];
  }
  return box;
}

absl::Status Slice(const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::Read(call));
  const Dims start = call.input(3).Integers();
  const Dims size = call.input(4).Integers();
  for (int axis = 0; axis < sparse.rank(); ++axis) {
    if (start[axis] >= 0 && size[axis] >= 0) continue;
    return Invalid("start and size must not be negative, but are ", start[axis], " and ",
                   size[axis], " on axis ", axis);
  }
  std::vector<int64_t> inside;
  for (int64_t entry = 0, count = sparse.count(); entry < count; ++entry) {
    if (IsInBox(sparse.index(entry), start, size)) inside.push_back(entry);
  }
  ASSIGN_OR_RETURN(const SparseTensor box, Cut(sparse, inside, start, size));
  box.WriteTo(call);
  return absl::OkStatus();
}

// If the size does not divide, the first parts are longer by one.
absl::Status Split(const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::Read(call, 1));
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(*call.input(0).data<int64_t>(), sparse.rank()));
  const int parts = static_cast<int>(call.outputs.size() / 3);
  const int64_t length = sparse.shape[axis];
  if (parts < 1 || parts > length) {
    return Invalid("num_split must be from 1 to ", length, ", but is ", parts);
  }
  std::vector<int64_t> ends(parts);
  for (int part = 0; part < parts; ++part) {
    ends[part] = (length / parts * (part + 1)) + std::min<int64_t>(part + 1, length % parts);
  }
  Dims start(sparse.rank(), 0);
  Dims size = sparse.shape;
  std::vector<std::vector<int64_t>> members(parts);
  for (int64_t entry = 0, count = sparse.count(); entry < count; ++entry) {
    const std::span<const int64_t> index = sparse.index(entry);
    if (!IsInBox(index, start, size)) continue;
    members[std::ranges::upper_bound(ends, index[axis]) - ends.begin()].push_back(entry);
  }
  for (int part = 0; part < parts; ++part) {
    size[axis] = ends[part] - start[axis];
    ASSIGN_OR_RETURN(const SparseTensor box, Cut(sparse, members[part], start, size));
    box.WriteTo(call, part, parts);
    start[axis] = ends[part];
  }
  return absl::OkStatus();
}

}  // namespace

void AddSparseLayoutKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"SparseConcat", Guarded<Concat>},
      {"SparseReorder", Guarded<Reorder>},
      {"SparseReshape", Guarded<Reshape>},
      {"SparseSlice", Guarded<Slice>},
      {"SparseSplit", Guarded<Split>},
  });
}

}  // namespace graphopt
