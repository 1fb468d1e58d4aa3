// Tensors as serialized TensorProtos, and sparse tensors as three of those or as three variants.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/io/tensor_proto.h"
#include "graph/status_macros.h"
#include "kernels/containers/items.h"
#include "kernels/containers/variant.h"
#include "kernels/cpu/rows.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

constexpr int kParts = 3;  // Indices, values and shape.

struct Boxed : Variant {
  explicit Boxed(Tensor tensor) : tensor(std::move(tensor)) {}

  static Tensor Handle(Tensor tensor) {
    return HandleOf(DType::kVariant, std::make_shared<Boxed>(std::move(tensor)));
  }

  absl::StatusOr<Tensor> Plus(const Tensor& /*other*/) const override {
    return Invalid("serialized sparse tensors cannot be added");
  }
  absl::StatusOr<Tensor> Zeros() const override {
    return Invalid("a serialized sparse tensor has no zeros");
  }

  Tensor tensor;
};

absl::Status Serialize(const Tensor& tensor, std::string& bytes) {
  RETURN_IF_ERROR(CheckedByteSize(tensor.dtype(), tensor.dims()).status());  // Refuses handles.
  tensorflow::TensorProto proto;
  TensorToProto(tensor, TensorEncoding::kContent, proto);
  if (proto.ByteSizeLong() <= INT32_MAX && proto.SerializeToString(&bytes)) return absl::OkStatus();
  return Invalid(tensor, " does not fit in the 2 GiB of a TensorProto");
}

absl::StatusOr<Tensor> Parse(const std::string& bytes, DType dtype, RepeatBudget& budget) {
  tensorflow::TensorProto proto;
  if (!proto.ParseFromString(bytes)) return Invalid(bytes.size(), " bytes are no TensorProto");
  if (static_cast<int>(proto.dtype()) != static_cast<int>(dtype)) {
    return Invalid("the serialized tensor is not of ", dtype);
  }
  return TakeTensor(proto, budget);
}

absl::Status SerializeOne(const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, {}));
  return Serialize(call.input(0), *call.outputs[0].data<std::string>());
}

absl::Status ParseOne(const AttrMap& attrs, const TensorCall& call) {
  RepeatBudget budget;
  ASSIGN_OR_RETURN(call.outputs[0],
                   Parse(*call.input(0).data<std::string>(), attrs.Type("out_type"), budget));
  return absl::OkStatus();
}

// Sets the result to strings or variants of these sizes, one for each part.
absl::Status WriteParts(const AttrMap& attrs, const TensorCall& call, const Dims& dims,
                        std::vector<Tensor> parts) {
  if (attrs.Type("out_type") == DType::kVariant) {
    for (Tensor& part : parts) {
      RETURN_IF_ERROR(CheckedByteSize(part.dtype(), part.dims()).status());
      part = Boxed::Handle(part);
    }
    ASSIGN_OR_RETURN(call.outputs[0], VariantArray::Of(dims, std::move(parts)));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, dims));
  for (size_t i = 0; i < parts.size(); ++i) {
    RETURN_IF_ERROR(Serialize(parts[i], call.outputs[0].data<std::string>()[i]));
  }
  return absl::OkStatus();
}

absl::Status SerializeSparse(const AttrMap& attrs, const TensorCall& call) {
  return WriteParts(attrs, call, {kParts}, {call.input(0), call.input(1), call.input(2)});
}

// The number of entries in each slice along the first axis.
absl::StatusOr<Tensor> CountsOfRows(const SparseTensor& sparse) {
  RETURN_IF_ERROR(sparse.CheckBounds());
  // An empty row costs memory too, though the input spends none on it.
  constexpr int64_t kWordsForRow = 128;
  RETURN_IF_ERROR(
      CheckedByteSize(DType::kInt64, Dims{sparse.shape[0], kWordsForRow + sparse.rank()}).status());
  ASSIGN_OR_RETURN(Tensor counts, ZerosOf(DType::kInt64, {sparse.shape[0]}));
  for (int64_t entry = 0; entry < sparse.count(); ++entry) {
    if (entry > 0 &&
        !std::ranges::lexicographical_compare(sparse.index(entry - 1), sparse.index(entry))) {
      return Invalid("indices[", entry, "] is repeated or out of order");
    }
    ++counts.data<int64_t>()[sparse.index(entry)[0]];
  }
  return counts;
}

absl::Status SerializeRows(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::Read(call));
  ASSIGN_OR_RETURN(const Tensor counts, CountsOfRows(sparse));
  const int64_t rank = sparse.rank() - 1;
  ASSIGN_OR_RETURN(const Tensor inner, Tensor::Allocate(DType::kInt64, {sparse.count(), rank}));
  for (int64_t entry = 0; entry < sparse.count(); ++entry) {
    std::ranges::copy(sparse.index(entry).subspan(1), inner.data<int64_t>() + (entry * rank));
  }
  ASSIGN_OR_RETURN(const std::vector<Tensor> indices, SplitRows(inner, counts));
  ASSIGN_OR_RETURN(const std::vector<Tensor> values, SplitRows(sparse.values, counts));
  const Tensor shape = Tensor::OfIndices(DType::kInt64, {rank}, std::span(sparse.shape).subspan(1));
  std::vector<Tensor> parts;
  for (size_t row = 0; row < values.size(); ++row) {
    parts.insert(parts.end(), {indices[row], values[row], shape});
  }
  return WriteParts(attrs, call, {counts.size(), kParts}, std::move(parts));
}

absl::StatusOr<std::vector<Tensor>> ReadParts(const Tensor& serialized, DType dtype) {
  auto dtype_of = [&](size_t part) { return part % kParts == 1 ? dtype : DType::kInt64; };
  std::vector<Tensor> parts;
  if (serialized.dtype() == DType::kString) {
    RepeatBudget budget;
    for (const std::string& bytes : serialized.flat<std::string>()) {
      ASSIGN_OR_RETURN(Tensor part, Parse(bytes, dtype_of(parts.size()), budget));
      parts.push_back(std::move(part));
    }
    return parts;
  }
  ASSIGN_OR_RETURN(parts, VariantArray::ElementsOf(serialized));
  for (size_t i = 0; i < parts.size(); ++i) {
    ASSIGN_OR_RETURN(const Boxed* box, ObjectOf<Boxed>(parts[i], "a part of a sparse tensor"));
    RETURN_IF_ERROR(CheckItemType(box->tensor.dtype(), dtype_of(i)));
    parts[i] = Tensor(box->tensor);
  }
  return parts;
}

// There is at least one, and all have the same rank.
absl::StatusOr<std::vector<SparseTensor>> ReadItems(const Tensor& serialized, DType dtype) {
  ASSIGN_OR_RETURN(const std::vector<Tensor> parts, ReadParts(serialized, dtype));
  if (parts.empty()) return Invalid("serialized_sparse is empty");
  std::vector<SparseTensor> items;
  for (size_t i = 0; i + kParts <= parts.size(); i += kParts) {
    const Tensor& values = parts[i + 1];
    const Tensor& shape = parts[i + 2];
    if (values.rank() != 1 || shape.rank() != 1 || shape.size() > kMaxRank ||
        parts[i].dims() != Dims{values.size(), shape.size()}) {
      return Invalid(parts[i], ", ", values, " and ", shape, " make no sparse tensor");
    }
    if (shape.size() != parts[2].size()) {
      return Invalid("the sparse tensors have the ranks ", parts[2].size(), " and ", shape.size());
    }
    items.push_back({parts[i], values, shape.Integers()});
  }
  return items;
}

// The axes of `outer` come first. Each of the others is as long as in the largest item.
absl::StatusOr<SparseTensor> Stack(std::span<const SparseTensor> items, const Dims& outer) {
  Dims shape = items[0].shape;
  int64_t count = 0;
  for (const SparseTensor& item : items) {
    count += item.count();
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = std::max(shape[axis], item.shape[axis]);
  }
  shape.insert(shape.begin(), outer.begin(), outer.end());
  const DType dtype = items[0].values.dtype();
  ASSIGN_OR_RETURN(SparseTensor whole, SparseTensor::Allocate(dtype, count, shape));
  const Dims strides = DenseStrides(outer);
  for (int64_t i = 0, next = 0; i < std::ssize(items); ++i) {
    const SparseTensor& item = items[i];
    if (item.count() == 0) continue;
    CopyRow(dtype, item.values.raw(), RowLayout(dtype, 1).At(whole.values.raw(), next),
            item.count());
    for (int64_t entry = 0; entry < item.count(); ++entry) {
      const std::span<int64_t> index = whole.index(next++);
      for (size_t axis = 0; axis < outer.size(); ++axis)
        index[axis] = i / strides[axis] % outer[axis];
      std::ranges::copy(item.index(entry), index.subspan(outer.size()).begin());
    }
  }
  return whole;
}

absl::Status DeserializeSparse(const AttrMap& attrs, const TensorCall& call) {
  const Dims& dims = call.input(0).dims();
  ASSIGN_OR_RETURN(const std::vector<SparseTensor> items,
                   ReadItems(call.input(0), attrs.Type("dtype")));
  ASSIGN_OR_RETURN(const SparseTensor whole, Stack(items, Dims(dims.begin(), dims.end() - 1)));
  whole.WriteTo(call);
  return absl::OkStatus();
}

}  // namespace

void AddSerializationKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"DeserializeManySparse", Guarded<DeserializeSparse>},
      {"DeserializeSparse", Guarded<DeserializeSparse>},
      {"ParseTensor", Guarded<ParseOne>},
      {"SerializeManySparse", Guarded<SerializeRows>},
      {"SerializeSparse", Guarded<SerializeSparse>},
      {"SerializeTensor", Guarded<SerializeOne>},
  });
}

}  // namespace graphopt
